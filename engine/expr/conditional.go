package expr

import (
	"errors"
	"slices"

	"github.com/allot/allot/engine/vector"
)

func conditionalTable() table {
	return table{
		"case":                {takes(anything).andMore().by(buildCase)},
		"if,iif":              {takes(boolean, anything, anything).by(renamed(OpCase))},
		"coalesce,ifnull,nvl": {takes(anything).andMore().by(buildCoalesce)},
		"nullif":              {takes(anything, anything).by(buildNullIf)},
		"greatest":            {takes(anything).andMore().by(buildExtreme)},
		"least":               {takes(anything).andMore().by(buildExtreme)},
		"single_value":        {takes(anything, integer).by(buildSingleValue)},
	}
}

func buildCase(op Op, args []*Expr) (*Expr, error) {
	var conditions, results []*Expr
	for ; len(args) > 1; args = args[2:] {
		condition := coerce(args[0], boolean, false)
		if condition == nil {
			return nil, errors.New("a condition of CASE must be boolean, not " + args[0].Type.String() + "; compare it with a value")
		}
		conditions, results = append(conditions, condition), append(results, args[1])
	}
	results, err := unify(op, append(results, append(args, Null())[0]))
	if err != nil {
		return nil, err
	}
	var kept []*Expr
	otherwise := results[len(conditions)]
	for i, condition := range conditions {
		if condition.isBool(true) {
			otherwise = results[i]
			break
		}
		if !condition.isConst() {
			kept = append(kept, condition, results[i])
		}
	}
	if kept == nil {
		return otherwise, nil
	}
	return node(op, otherwise.Type, method{run: runCase, nulls: lazy}, append(kept, otherwise)...), nil
}

// startChoosing makes c.done the rows that have their result. At first these are the rows out of scope.
func (c *call) startChoosing() {
	c.done, c.skipped = vector.Resize(c.done, c.out.Len()), vector.Resize(c.skipped, c.out.Len())
	clear(c.done)
	copy(c.done, c.evaluator.skipped())
}

func runCase(c *call) error {
	if isLookup(c.expr.Args) {
		return lookUp(c)
	}
	c.startChoosing()
	last := len(c.operands) - 1
	for i := 0; i < last; i += 2 {
		condition, err := c.guarded(i, func() []bool { return c.done })
		if err != nil {
			return err
		}
		c.meet(condition)
		if err := c.choose(i+1, c.skipped, i == 0); err != nil {
			return err
		}
	}
	return c.choose(last, c.done, false)
}

// isLookup reports whether a CASE has only constants for results, and conditions that any row may reach.
func isLookup(args []*Expr) bool {
	for i, arg := range args {
		if isResult := i%2 == 1 || i == len(args)-1; arg.fails || isResult && !arg.isConst() {
			return false
		}
	}
	return true
}

// lookUp numbers the first condition that each row meets, and then writes each result once.
func lookUp(c *call) error {
	args, results := c.expr.Args, &c.spare
	if results.Len() == 0 { // ELSE is number 0, and the others count from the last
		results.Append(args[len(args)-1].Value)
		for i := len(args) - 2; i > 0; i -= 2 {
			results.Append(args[i].Value)
		}
	}
	c.choices = vector.Resize(c.choices, c.evaluator.rows)
	clear(c.choices)
	for i, number := len(args)-3, uint32(1); i >= 0; i, number = i-2, number+1 {
		condition, err := c.operands[i].eval()
		if err != nil {
			return err
		}
		choices := c.choices[:len(condition.Ints)]
		for row, holds := range condition.Ints {
			choices[row] = max(choices[row], number&-uint32(holds&bit(!condition.IsNull(row))))
		}
	}
	c.out.Gather(results, c.choices)
	c.out.Type = c.expr.Type
	return nil
}

// meet marks as done the rows that a condition is the first to hold for, and as skipped all others.
func (c *call) meet(condition *vector.Vector) {
	holds := condition.Ints
	done, skipped := reinterpret[byte](c.done)[:len(holds)], reinterpret[byte](c.skipped)[:len(holds)]
	if !condition.HasNulls() {
		for row, b := range holds {
			skipped[row] = done[row] | (byte(b) ^ 1)
			done[row] |= byte(b)
		}
		return
	}
	for row, null := range condition.Nulls[:len(holds)] {
		b := byte(holds[row] & bit(!null))
		skipped[row] = done[row] | (b ^ 1)
		done[row] |= b
	}
}

// choose makes an operand the result of the rows that are not skipped. The first may write them all.
func (c *call) choose(operand int, skipped []bool, first bool) error {
	v, err := c.guarded(operand, func() []bool { return skipped })
	if err != nil {
		return err
	}
	out := &c.out
	if first {
		copyInto(out, v)
		out.Nulls = append(out.Nulls[:0], v.Nulls...)
		return nil
	}
	blend(out, v, skipped)
	return nil
}

// blend copies to dst the rows of src that are not skipped.
func blend(dst, src *vector.Vector, skipped []bool) {
	if dst.IsWide() || src.IsWide() {
		dst.Widen()
		for row, skip := range skipped {
			if !skip {
				dst.High[row] = src.Int128(row).High
			}
		}
	}
	blendWords(dst.Ints, src.Ints, skipped)
	blendWords(reinterpret[int64](dst.Floats), reinterpret[int64](src.Floats), skipped)
	for row, s := range src.Strings {
		if !skipped[row] {
			dst.Strings[row] = s
		}
	}
	if src.HasNulls() {
		dst.AllowNulls()
		combine(dst.Nulls, src.Nulls, differs) // so that the rows taken end up as src's, and the others as they were
	}
	if dst.HasNulls() {
		combine(dst.Nulls, skipped, and)
		combine(dst.Nulls, src.Nulls, differs)
	}
}

func blendWords(dst, src []int64, skipped []bool) {
	dst, skipped = dst[:len(src)], skipped[:len(src)]
	for row, x := range src {
		dst[row] = x ^ (x^dst[row])&-bit(skipped[row])
	}
}

func buildCoalesce(op Op, args []*Expr) (*Expr, error) {
	args, err := unify(op, args)
	if err != nil {
		return nil, err
	}
	t := args[0].Type
	if last := slices.IndexFunc(args, (*Expr).isValue); last >= 0 {
		args = args[:last+1]
	}
	switch args = slices.DeleteFunc(args, (*Expr).isNull); len(args) {
	case 0:
		return nullConst(t), nil
	case 1:
		return args[0], nil
	}
	return node(op, t, method{run: runCoalesce, nulls: lazy}, args...), nil
}

func runCoalesce(c *call) error {
	c.startChoosing()
	for i := range c.operands {
		if err := c.choose(i, c.done, i == 0); err != nil {
			return err
		}
		if !slices.Contains(c.out.Nulls, true) {
			c.out.Nulls = c.out.Nulls[:0]
			break
		}
		combine(c.done, c.out.Nulls, opposite)
		combine(c.done, c.evaluator.skipped(), or)
	}
	return nil
}

func buildNullIf(op Op, args []*Expr) (*Expr, error) {
	args, _, err := meet(op, args)
	if err != nil {
		return nil, err
	}
	same, err := Call(OpEqual, args...)
	if err != nil {
		return nil, err
	}
	return Call(OpCase, same, Null(), args[0])
}

// buildExtreme builds greatest and least, which pass over NULLs.
func buildExtreme(op Op, args []*Expr) (*Expr, error) {
	args, err := unify(op, args)
	if err != nil {
		return nil, err
	}
	return node(op, args[0].Type, method{run: runExtreme, nulls: lenient}, args...), nil
}

func runExtreme(c *call) error {
	out := &c.out
	copyInto(out, c.args[0])
	out.Nulls = append(out.Nulls[:0], c.args[0].Nulls...)
	c.spare.Reset(vector.Of(boolean), out.Len())
	c.skipped = vector.Resize(c.skipped, out.Len())
	for _, v := range c.args[1:] {
		if c.expr.Op == "greatest" {
			lessThan(c.spare.Ints, out, v, 0)
		} else {
			lessThan(c.spare.Ints, v, out, 0)
		}
		for row, better := range c.spare.Ints {
			c.skipped[row] = better == 0
		}
		combine(c.skipped, out.Nulls, butNot)
		combine(c.skipped, v.Nulls, or)
		blend(out, v, c.skipped)
	}
	return nil
}

// buildSingleValue builds the value of a scalar subquery, from any of its rows and their count.
func buildSingleValue(op Op, args []*Expr) (*Expr, error) {
	return node(op, args[0].Type, method{nulls: lenient, fails: true, run: func(c *call) error {
		err := c.each(func(row int) error {
			if !c.args[1].IsNull(row) && c.int(1, row) > 1 {
				return errors.New("more than one row returned by a subquery used as an expression; aggregate its rows or add LIMIT 1")
			}
			return nil
		})
		copyInto(&c.out, c.args[0])
		c.addNulls(c.args[0].Nulls)
		return err
	}}, args...), nil
}

package csvfile

import (
	"fmt"
	"strconv"
	"strings"
)

// A row is a record of a [sample].
type row struct {
	cells      []string
	filled     int // cells that are not empty
	reach      int // cells up to the last of those
	block      int // rows with no blank line between them have the same
	unreadable error

	offset, end    int64
	line, nextLine int
}

func newRow(r *reader, offset int64, block int) row {
	w := row{reach: r.filled(), block: block, offset: offset, end: r.offset, line: r.line, nextLine: r.nextLine}
	w.unreadable = r.checkEncoding()
	for i := range r.fields {
		cell := strings.TrimSpace(string(r.text(i)))
		if w.cells = append(w.cells, cell); cell != "" {
			w.filled++
		}
		if w.unreadable == nil && strings.Contains(cell, "\x00") && r.line == 1 {
			w.unreadable = r.errorAt(i, `the file is not text, or is UTF-16 with no byte order mark; save it as "CSV UTF-8"`)
		}
	}
	return w
}

// isNames reports whether a row could be a header by its own looks: it holds no number or date,
// but for a run of years.
func (w row) isNames() bool {
	years, last := 0, 0
	for _, cell := range w.cells {
		if year, err := strconv.Atoi(cell); err == nil && 1900 <= year && year <= 2100 && (years == 0 || year == last+1) {
			years, last = years+1, year
		} else if isData(cell) {
			return false
		}
	}
	return years == 0 || years > 1 && !isData(w.cells[0])
}

// isGroups reports whether a row has a name twice running, as one that names groups of columns does.
func (w row) isGroups() bool {
	for i := 1; i < len(w.cells); i++ {
		if w.cells[i] != "" && w.cells[i] == w.cells[i-1] {
			return w.isNames()
		}
	}
	return false
}

func isData(cell string) bool {
	return cell != "" && (traitsOf([]byte(cell), anyTraits) != 0 || strings.Trim(cell, "0123456789") == "")
}

func columnTraits(rows []row, column int) traits {
	e := evidence{traits: anyTraits}
	for _, w := range rows {
		if column < len(w.cells) && w.cells[column] != "" {
			e.see([]byte(w.cells[column]), w.line)
		}
	}
	return when(e.traits&unseen == 0, e.traits)
}

// standsOut reports whether row i has a word above a column of numbers or dates, as a header does.
func (s *sample) standsOut(i int) bool {
	end := i + 1
	for end < len(s.rows) && s.rows[end].block == s.rows[i+1].block {
		end++
	}
	for column, cell := range s.rows[i].cells {
		if cell != "" && !isData(cell) && !isNullMarker([]byte(cell)) && columnTraits(s.rows[i+1:end], column)&readings != 0 {
			return true
		}
	}
	return false
}

// isUnits reports whether row i holds nothing but dashes, or words above columns of numbers, such as kg or %.
func (s *sample) isUnits(i int) (found bool) {
	if i+2 >= len(s.rows) || len(s.rows[i].cells) < 2 || s.rows[i].unreadable != nil {
		return false
	}
	if strings.Trim(strings.Join(s.rows[i].cells, ""), "-") == "" {
		return true
	}
	for column, cell := range s.rows[i].cells {
		if cell == "" || isNullMarker([]byte(cell)) {
			continue
		}
		if found = !isData(cell) && columnTraits(s.rows[i+1:], column)&asNumber != 0; !found {
			break
		}
	}
	return found
}

// isSecondHeader reports whether row i has a different word above each of several columns of numbers
// or dates, and leaves no such column without one. As data, it would turn them all into text.
func (s *sample) isSecondHeader(i int) bool {
	if i+2 >= len(s.rows) || !s.rows[i].isNames() {
		return false
	}
	words := map[string]bool{}
	for column, cell := range s.rows[i].cells {
		if columnTraits(s.rows[i+1:], column)&readings == 0 {
			continue
		}
		if cell == "" || isNullMarker([]byte(cell)) || words[cell] {
			return false
		}
		words[cell] = true
	}
	return len(words) > 1
}

const maxTitles = 40

// skipTitles returns the row of the header if there are titles above it, and otherwise 0.
func (s *sample) skipTitles() (start int) {
	fullest := 0
	for _, w := range s.rows {
		if len(w.cells) == s.width {
			fullest = max(fullest, w.filled)
		}
	}
	for i, w := range s.rows[:min(len(s.rows), maxTitles+1)] {
		if w.reach > s.width || len(w.cells) < s.width-1 || !w.isNames() {
			continue
		}
		certain := s.standsOut(i)
		if s.followsTitles(i, certain) {
			if start = i; certain && w.filled >= fullest && !w.isGroups() {
				break
			}
		}
	}
	return start
}

// followsTitles reports whether all the rows above row i are titles, if that is the header. To skip
// data would be to give a wrong answer, so it takes two signs to make a title.
func (s *sample) followsTitles(i int, standsOut bool) bool {
	header := s.rows[i]
	if i > 0 && !standsOut && (2*s.agree <= len(s.rows) || i == len(s.rows)-1) {
		return false
	}
	for _, w := range s.rows[:i] {
		signs, narrower := 0, w.filled < header.filled
		for _, sign := range []bool{standsOut, standsOut && w.isGroups() && !s.isUnits(i), narrower, narrower && w.reach == 1, w.block != header.block && (standsOut || w.reach <= 2)} {
			if sign {
				signs++
			}
		}
		if signs < 2 {
			return false
		}
	}
	return true
}

// columnNames gives every column a name of its own: column3 if it has none, and price_2 for a second price.
func columnNames(header []string, columns int) []string {
	names, taken := make([]string, columns), map[string]bool{}
	copy(names, header)
	var clashes []int
	for i, name := range names {
		if names[i] = strings.Join(strings.Fields(name), " "); name == "" {
			names[i] = fmt.Sprint("column", i+1)
		}
		if taken[strings.ToLower(names[i])] {
			clashes = append(clashes, i)
		}
		taken[strings.ToLower(names[i])] = true
	}
	repeats := map[string]int{}
	for _, i := range clashes {
		name, key := names[i], strings.ToLower(names[i])
		for taken[strings.ToLower(names[i])] {
			repeats[key]++
			names[i] = fmt.Sprintf("%s_%d", name, repeats[key]+1)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}

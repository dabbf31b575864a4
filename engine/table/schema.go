package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/engine/vector"
)

// maxCells bounds files times columns, which files with nothing in common would make quadratic.
const maxCells = 1 << 26

// An origin says where one file has the values of a field.
type origin struct {
	column int            // in the file, from 1; 0 if every row is value
	value  *vector.Vector // one row, or nil for NULL
}

// A schema matches the columns of files by name.
type schema struct {
	files   []*file
	fields  []Field
	origins [][]origin // by field, then file

	byName, byFolded map[string]int
	typedBy          []*file // by field: the file that gave it its type, Parquet before CSV
}

// unify returns the fields of the table at path, and their origins by field and file.
func unify(path string, files []*file) ([]Field, [][]origin, error) {
	s := schema{files: files, byName: map[string]int{}, byFolded: map[string]int{}}
	for i := range files {
		if err := s.addFile(i); err != nil {
			return nil, nil, err
		}
	}
	s.addPartitions(path)
	for i := range s.fields {
		f := &s.fields[i]
		if f.Type.Kind == vector.Null || f.Unsupported != "" {
			f.Type = vector.Of(vector.Text)
		}
	}
	return s.fields, s.origins, nil
}

// field returns the number of the field with a name, in any case if none has it exactly.
func (s *schema) field(name string) (int, bool) {
	if field, ok := s.byName[name]; ok {
		return field, true
	}
	field, ok := s.byFolded[strings.ToLower(name)]
	return field, ok
}

func (s *schema) addField(name string) int {
	field := len(s.fields)
	s.fields = append(s.fields, Field{Name: name})
	s.origins, s.typedBy = append(s.origins, make([]origin, len(s.files))), append(s.typedBy, nil)
	s.byName[name], s.byFolded[strings.ToLower(name)] = field, field
	return field
}

func (s *schema) addFile(i int) error {
	f := s.files[i]
	if (len(s.fields)+len(f.fields))*len(s.files) > maxCells {
		return fmt.Errorf("%s: the table has too many files for its %d columns; make it of fewer, larger files", f.Path, len(s.fields)+len(f.fields))
	}
	repeats := map[string]int{}
	for c, own := range f.fields {
		name := own.Name
		if !utf8.ValidString(name) {
			return fmt.Errorf("%s: the name of column %d is not valid UTF-8", f.Path, c+1)
		}
		field, ok := s.field(name)
		for ok && s.origins[field][i].column != 0 && s.fields[field].Name == name { // the file has the name twice
			repeats[own.Name]++
			name = fmt.Sprintf("%s_%d", own.Name, repeats[own.Name])
			field, ok = s.field(name)
		}
		if !ok || s.origins[field][i].column != 0 {
			field = s.addField(name)
		}
		s.origins[field][i].column = c + 1
		s.merge(field, own, f)
	}
	return nil
}

// merge widens a field to take a column of f. A conflict spoils that field alone.
func (s *schema) merge(field int, own Field, f *file) {
	all, before := &s.fields[field], cmp.Or(s.typedBy[field], f)
	all.Unsupported, all.Note = cmp.Or(all.Unsupported, own.Unsupported), cmp.Or(all.Note, own.Note)
	if all.Unsupported != "" || own.Type.Kind == vector.Null {
		return
	}
	t, ok := wider(all.Type, own.Type, before.csv != nil, f.csv != nil)
	if !ok {
		all.Unsupported = fmt.Sprintf("it is %v in %s but %v in %s", all.Type, before.Path, own.Type, f.Path)
		return
	}
	if s.typedBy[field] == nil || f.parquet != nil && (before.csv != nil || t != all.Type) {
		s.typedBy[field] = f
	}
	all.Type = t
}

// addPartitions makes fields of the keys in folders' names. They prevail over columns of the same name.
func (s *schema) addPartitions(path string) {
	values, files := map[int][]partition{}, map[int][]int{}
	for i, f := range s.files {
		for _, p := range partitionsOf(path, f.Path) {
			field, ok := s.field(p.key)
			if !ok {
				field = s.addField(p.key)
			}
			values[field], files[field] = append(values[field], p), append(files[field], i)
		}
	}
	for field := range values {
		f := &s.fields[field]
		t := partitionType(f.Type, values[field])
		for j, i := range files[field] {
			s.origins[field][i] = origin{}
			s.origins[field][i].value, _ = values[field][j].parse(t)
		}
		switch inSomeFile := slices.ContainsFunc(s.origins[field], func(o origin) bool { return o.column != 0 }); {
		case !inSomeFile:
			*f = Field{Name: f.Name, Type: t}
		case t == f.Type || f.Type.Kind == vector.Null:
			f.Type = t
		default:
			f.Unsupported = fmt.Sprintf("it is %v in %s but %v in the path of %s",
				f.Type, s.typedBy[field].Path, t, s.files[files[field][0]].Path)
		}
	}
}

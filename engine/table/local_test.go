//go:build linux

package table

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestWhichFilesMakeATable(t *testing.T) {
	dir := folder(t, map[string]string{
		"t/a.parquet": "", "t/a/b.PARQUET": "", "t/a/deep/000000_0": "PAR1", "t/_k=1/c.parquet": "",
		"t/_SUCCESS": "", "t/_temporary/d.parquet": "", "t/.a.parquet.crc": "", "t/a.crc": "crc", "t/README.txt": "",
		"text/a.txt": "", "csv/a.csv": "", "csv/b.tsv": "", "odd[1].parquet": "", "mixed/a.csv": "", "mixed/b.parquet": "",
	})
	must(t, syscall.Mkfifo(dir+"/t/pipe.parquet", 0o600))
	must(t, os.Symlink(dir+"/t", dir+"/t/a/loop"))
	must(t, os.Symlink("nothing", dir+"/t/dangling.parquet"))
	must(t, os.Symlink("../csv", dir+"/mixed/linked"))
	f := func(path, want string) {
		t.Helper()
		files, err := Local(filepath.Join(dir, path)).List(t.Context())
		var names []string
		for _, file := range files {
			names = append(names, file.Path)
		}
		if err != nil {
			names = []string{err.Error()}
		}
		same(t, strings.ReplaceAll(strings.Join(names, " "), dir+"/", ""), want)
	}
	f("t", "t/_k=1/c.parquet t/a.parquet t/a/b.PARQUET t/a/deep/000000_0")
	f("t/*.parquet", "t/a.parquet")
	f("t/**/**/*.parquet", "t/_k=1/c.parquet t/a.parquet")
	f("t/_temp*/*", "t/_temporary/d.parquet")
	f("t/?", "t/a/b.PARQUET t/a/deep/000000_0")
	f("t/_SUCCESS", "t/_SUCCESS")
	f("odd[1].parquet", "odd[1].parquet")
	f("text", "text/a.txt")
	f("c[r-t]v", "csv/a.csv csv/b.tsv")
	f("mixed/**/*.csv", "mixed/a.csv mixed/linked/a.csv")

	f("mixed", "mixed holds both Parquet and CSV files (mixed/a.csv and mixed/b.parquet); choose with a glob, such as mixed/**/*.parquet")
	f("t/pipe.parquet", "read t/pipe.parquet: not a regular file")
	f("t/*.csv", "t/*.csv has no Parquet or CSV files: file does not exist")
	f("t/[", `"[" in a glob: syntax error in pattern`)
	f("missing", "stat missing: no such file or directory")
}

func TestOpeningAPipeDoesNotWait(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	if _, err := Local(path).Open(t.Context(), path); !errors.Is(err, errNotRegular) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnreadableFileFailsTheList(t *testing.T) {
	dir := folder(t, map[string]string{"a.parquet": "", "b.parquet": ""})
	must(t, os.Chmod(dir+"/b.parquet", 0))
	_, denied := os.ReadFile(dir + "/b.parquet") // root is not
	if _, err := Local(dir).List(t.Context()); errors.Is(err, fs.ErrPermission) != (denied != nil) {
		t.Errorf("reading gave %v but listing gave %v", denied, err)
	}
}

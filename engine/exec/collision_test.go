package exec_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/exec"
	"github.com/allot/allot/engine/result"
)

func TestStringsWithOneFingerprintAreToldApart(t *testing.T) {
	const with = "with v(s) as (values ('one long string'), ('another long string'), ('one long string')) "
	for _, c := range []struct {
		sql, want string
		seeds     int
	}{
		{"select count(*) n from v group by s order by 1", "n 1 2", 2},
		{"select count(*) n from v a join v b using (s)", "n 5", 2},
		{"select count(*) n from v join (select min(s) s from v) least using (s)", "n 1", 1},
	} {
		seeds := exec.Collide(t)
		var text strings.Builder
		sink := result.NewCSV(&text)
		if _, err := engine.New(engine.Options{}).Run(t.Context(), engine.Query{SQL: with + c.sql}, sink); err != nil || sink.Close() != nil {
			t.Fatal(err)
		}
		if got := strings.Join(strings.Fields(text.String()), " "); got != c.want || seeds() != c.seeds {
			t.Errorf("%s: got %q with %d seeds, want %q with %d", c.sql, got, seeds(), c.want, c.seeds)
		}
	}
}

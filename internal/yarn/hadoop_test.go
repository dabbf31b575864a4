package yarn_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/config"
)

// submission is a job under an allocation file, with what Hadoop's own classes made of it.
type submission struct {
	Name, XML, User, Requested string
	Groups                     []string
	Action                     string // set where only access is in question
	Expect                     string // a pool or "reject"; with an action, "allow" or "deny"
}

func (s submission) outcome(c *config.Config) string {
	result, err := c.Base().Place(acl.Identity{User: s.User, Groups: s.Groups}, s.Requested)
	switch {
	case s.Action != "" && err != nil:
		return "deny"
	case s.Action != "":
		return "allow"
	case err != nil:
		return "reject"
	}
	return result.Pool.Name
}

func TestJobsLandAsInHadoop(t *testing.T) {
	for _, path := range []string{"testdata/placement.jsonl", "testdata/acl.jsonl"} {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var s submission
			if err := json.Unmarshal(line, &s); err != nil {
				t.Fatal(err)
			}
			t.Run(s.Name, func(t *testing.T) {
				imported, written := convert(t, s.XML)
				if got, again := s.outcome(imported), s.outcome(written); got != s.Expect || again != s.Expect {
					t.Errorf("got %s, and %s by way of YAML; Hadoop gives %s\n%s", got, again, s.Expect, imported.Marshal())
				}
			})
		}
	}
}

// convert returns the imported configuration, and what its YAML reads back as.
func convert(t *testing.T, xml string) (imported, written *config.Config) {
	t.Helper()
	imported, err := config.Parse("f.xml", []byte(xml))
	if err != nil {
		t.Fatal(err)
	}
	if written, err = config.Parse("f.yaml", imported.Marshal()); err != nil {
		t.Fatalf("%v\n%s", err, imported.Marshal())
	}
	if !bytes.Equal(imported.Marshal(), written.Marshal()) {
		t.Fatalf("the import\n%s\nreads back as\n%s", imported.Marshal(), written.Marshal())
	}
	return imported, written
}

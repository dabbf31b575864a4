package client

import (
	"encoding/json"
	"math"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestTextKeepsEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Text(rapid.String().Draw(t, "text") + string(rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "bytes")))
		wire, err := json.Marshal(want)
		if err != nil || (wire[0] == '"') != utf8.ValidString(string(want)) {
			t.Fatalf("sent as %s, %v", wire, err)
		}
		var got Text
		if err := json.Unmarshal(wire, &got); err != nil || got != want {
			t.Fatalf("%s came back as %q, %v", wire, got, err)
		}
	})
}

func TestMalformedTextIsRefused(t *testing.T) {
	for _, wire := range []string{`{}`, `{"base64": "!"}`, `{"hex": "00"}`, `7`, `["a"]`} {
		if err := json.Unmarshal([]byte(wire), new(Text)); err == nil {
			t.Errorf("%s was taken", wire)
		}
	}
}

func TestSecondsDoNotOverflow(t *testing.T) {
	for seconds, want := range map[Seconds]time.Duration{
		0.001: time.Millisecond, 1e30: math.MaxInt64, -1e30: -math.MaxInt64, SecondsOf(math.MaxInt64): math.MaxInt64,
	} {
		if got := seconds.Duration(); got != want {
			t.Errorf("%v seconds is %d, not %d", seconds, got, want)
		}
	}
}

package client

import (
	"encoding/json"
	"errors"
	"math"
	"time"
	"unicode/utf8"
)

// Text is a string that keeps every byte on the wire, as arguments and file names must. It is a
// JSON string if it is UTF-8, and otherwise {"base64": "…"}.
type Text string

type encodedText struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(encodedText{[]byte(t)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	if len(data) == 0 || data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var encoded encodedText
	if err := json.Unmarshal(data, &encoded); err != nil {
		return err
	}
	if encoded.Base64 == nil {
		return errors.New(`text is a string, or an object with "base64"`)
	}
	*t = Text(encoded.Base64)
	return nil
}

// Texts converts strings for the wire.
func Texts(all []string) []Text { return convert[Text](all) }

// Strings converts texts from the wire.
func Strings(all []Text) []string { return convert[string](all) }

func convert[To, From ~string](all []From) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = To(one)
	}
	return converted
}

// Seconds is a length of time on the wire.
type Seconds float64

// SecondsOf converts a duration for the wire.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration returns s, or the longest duration of its sign if s is beyond that.
func (s Seconds) Duration() time.Duration {
	nanoseconds := math.Round(float64(s) * float64(time.Second))
	if math.Abs(nanoseconds) >= math.MaxInt64 {
		return time.Duration(math.Copysign(1, nanoseconds)) * math.MaxInt64
	}
	return time.Duration(nanoseconds)
}

// Resources is a slot, a share or a capacity.
type Resources struct {
	VCores   float64 `json:"vcores"`    // to 0.001
	MemoryMB int64   `json:"memory_mb"` // of 2^20 bytes
	GPUs     float64 `json:"gpus"`      // whole in a slot; a share may hold part of one
}

// Limits is a pool's max. What is nil has no limit.
type Limits struct {
	VCores   *float64 `json:"vcores"`
	MemoryMB *int64   `json:"memory_mb"`
	GPUs     *float64 `json:"gpus"`
}

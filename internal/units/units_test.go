package units

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// check parses each text in good to its value, and each in bad to an error that holds its words.
func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseVCores(t *testing.T) {
	check(t, ParseVCores,
		map[string]int64{"2": 2000, " 0.5 ": 500, ".25": 250, "010": 10000, "0": 0, "1.0006": 1001, "0.33333": 333, "2 vcores": 2000},
		map[string]string{
			"": "like 2 or 0.5", "NaN": "not a number", "inf": "not a number", "0x10": "not a number", "1.2.3": "not a number",
			"500m": "not a number", "-1": "negative", "1,5": "comma", "0.0001": "least is 0.001",
			"99999999999999999999": "too many", strings.Repeat("9", 1000): "not a number",
		})
}

func TestParseSize(t *testing.T) {
	check(t, ParseSize,
		map[string]int64{
			"512M": 512, "4g": 4096, "4GiB": 4096, "4 GB": 4096, "4Gi": 4096, "1.5G": 1536, "1t": 1 << 20,
			"1k": 1, "1048577B": 2, "0.1G": 103, "0": 0, "4\u00a0GB": 4096,
		},
		map[string]string{
			"4096": "4096M for MiB", "G": "not a size", "4X": "not a size", "4GG": "not a size", "4G 2M": "not a size",
			"-1G": "negative", "1,5G": "comma", "1,024M": "comma", "9999999999999P": "too large", "NaNG": "not a size",
		})
}

func TestParsePercent(t *testing.T) {
	check(t, ParsePercent,
		map[string]float64{"90%": 90, "12.5 %": 12.5, "150%": 150, "0%": 0},
		map[string]string{"90": "like 90%", "%": "not a percentage", "-5%": "negative", "12,5%": "comma", "5%%": "not a percentage"})
}

func TestParseDuration(t *testing.T) {
	check(t, ParseDuration,
		map[string]time.Duration{
			"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1h 30min ": 90 * time.Minute, "1.5 hours": 90 * time.Minute,
			"2d": 48 * time.Hour, "1w1D": 192 * time.Hour, "250ms": 250 * time.Millisecond, "0": 0, "0s": 0,
		},
		map[string]string{
			"": "not a duration", "90": "90s for seconds", "1h30": "not a duration", "1:30:00": "1h30m", "1M": "not a duration",
			"-5s": "negative", "1h-5m": "negative", "1,5h": "comma", "300000d": "too long", "soon": "not a duration",
		})
}

func TestFormat(t *testing.T) {
	for _, c := range [][2]string{
		{FormatVCores(1500), "1.5"}, {FormatSize(0), "0MiB"}, {FormatSize(1025), "1025MiB"}, {FormatSize(1536), "1.5GiB"},
		{FormatSize(1 << 20), "1TiB"}, {FormatPercent(12.5), "12.5%"}, {FormatDuration(0), "0s"},
		{FormatDuration(49 * time.Hour), "2d1h"}, {FormatDuration(-90 * time.Second), "-1m30s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func readsBack[T comparable](t *rapid.T, values *rapid.Generator[T], format func(T) string, parse func(string) (T, error)) {
	want := values.Draw(t, "value")
	if got, err := parse(format(want)); err != nil || got != want {
		t.Fatalf("%v is written %q, which reads as %v, %v", want, format(want), got, err)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	durations := rapid.Map(rapid.Int64Range(0, math.MaxInt64-1), func(n int64) time.Duration { return time.Duration(n) })
	rapid.Check(t, func(t *rapid.T) {
		readsBack(t, rapid.Int64Range(0, MaxVCores), FormatVCores, ParseVCores)
		readsBack(t, rapid.Int64Range(0, MaxSize), FormatSize, ParseSize)
		readsBack(t, rapid.Float64Range(1e-9, 1e9), FormatPercent, ParsePercent)
		readsBack(t, durations, FormatDuration, ParseDuration)
	})
}

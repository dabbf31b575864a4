package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// readAll reads every column and statistic, and returns the first error.
func readAll(t *testing.T, data []byte) (first error) {
	l, err := open(data)
	if err != nil {
		return err
	}
	rows := 0
	for _, s := range l.Segments {
		rows += s.Rows
	}
	for i, c := range l.Columns {
		if c.Unsupported != "" || rows > 1<<22 {
			continue
		}
		for segment := range l.Segments {
			l.Stats(segment, i)
		}
		if v, err := readColumn(data, l, i); err != nil {
			first = cmp.Or(first, err)
		} else if v.Len() != rows {
			t.Errorf("column %s has %d rows of %d", c.Name, v.Len(), rows)
		}
	}
	return first
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := fixture(t, "types_v1")
	for size := range data {
		if err := readAll(t, data[:size]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("the first %d bytes gave %v", size, err)
		}
	}
}

// Without checksums a flipped bit may give another value, but never a panic or a short column.
func TestFlippedBitsAreSurvived(t *testing.T) {
	for _, name := range []string{"types_v1", "types_v2"} {
		data, refused := fixture(t, name), 0
		for at := 0; at < len(data); at += 3 {
			data[at] ^= 1 << (at % 8)
			if readAll(t, data) != nil {
				refused++
			}
			data[at] ^= 1 << (at % 8)
		}
		if refused == 0 {
			t.Errorf("%s: no damage was noticed", name)
		}
	}
}

func TestDamageIsExplained(t *testing.T) {
	f := func(data []byte, want string) {
		t.Helper()
		if err := readAll(t, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	withFooter := func(footer []byte) []byte {
		return slices.Concat([]byte(Magic), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(Magic))
	}
	const structField, schemaField, longStructList = 0x1C, 0x29, 0xFC
	f(withFooter(bytes.Repeat([]byte{structField}, 1<<20)), errShape.Error())
	f(withFooter(binary.AppendUvarint([]byte{schemaField, longStructList}, 1<<31-1)), errShape.Error())
	f([]byte("PAR1....\xff\xff\xff\x7fPAR1"), "claims to have 2147483647 bytes")
	f([]byte("PARE....\x04\x00\x00\x00PARE"), "encrypted")

	checksummed := write(t, parquet.String(), []any{"payload"}, parquet.DataPageStatistics(false))
	f(bytes.Replace(checksummed, []byte("payload"), []byte("paylOad"), 1), "checksum")
}

func TestAPickBeyondTheDictionaryIsRefused(t *testing.T) {
	r := Reader{entries: 2}
	const width, runOfFour, entry = 2, 4 << 1, 2
	if err := r.addPicks([]byte{width, runOfFour, entry}, 4); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f, "types_v1"))
	f.Add(fixture(f, "types_v2"))
	f.Fuzz(func(t *testing.T, data []byte) { _ = readAll(t, data) })
}

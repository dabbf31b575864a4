package parquetfile

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/allot/allot/engine/kernel"
)

// padding is how far the unpacking of bits may read beyond its input. Every page has so much after it.
const padding = 64

// nextRun reads the header of a run in the hybrid encoding, which has runs of one repeated value
// and runs of packed bits. It returns the run's length, up to most, its bytes and those after it.
func nextRun(data []byte, width, most int) (n int, packed bool, run, rest []byte, err error) {
	header, length := binary.Uvarint(data)
	if length <= 0 || header>>1 > 1<<31 {
		return 0, false, nil, nil, errTooFew
	}
	data, n, packed = data[length:], int(header>>1), header&1 == 1
	size := (width + 7) / 8
	if packed {
		n = min(8*n, most)
		size = (n*width + 7) / 8
	}
	if size > len(data) {
		return 0, false, nil, nil, errTooFew
	}
	return min(n, most), packed, data[:size], data[size:], nil
}

// decodeRuns fills dst with numbers of so many bits.
func decodeRuns(dst []uint32, data []byte, width int) error {
	if width > 32 {
		return damaged("a page has numbers of %d bits", width)
	}
	for len(dst) > 0 {
		n, packed, run, rest, err := nextRun(data, width, len(dst))
		if err != nil {
			return err
		}
		if packed && width > 0 {
			bitpack.Unpack(dst[:n], run, uint(width))
		} else {
			var value [4]byte
			copy(value[:], run)
			fill(dst[:n], binary.LittleEndian.Uint32(value[:]))
		}
		dst, data = dst[n:], rest
	}
	return nil
}

func fill(dst []uint32, value uint32) {
	const few = 32
	for i := range dst[:min(len(dst), few)] {
		dst[i] = value
	}
	for done := few; done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

// A mask is a list of bits, which is built in order.
type mask struct {
	words []uint64 // one more than is needed
	len   int
}

func (m *mask) reset(room int) {
	m.words, m.len = append(m.words[:0], make([]uint64, room/64+2)...), 0
}

// add appends the lowest n bits of word, for n from 1 to 64, and returns how many are set.
func (m *mask) add(word uint64, n int) int {
	word &= 1<<uint(n) - 1
	at, shift := uint(m.len)/64, uint(m.len)%64
	m.words[at] |= word << shift
	m.words[at+1] = word >> (64 - shift)
	m.len += n
	return bits.OnesCount64(word)
}

// addRepeated appends n bits out of copies of word, and returns how many are set.
func (m *mask) addRepeated(word uint64, n int) (set int) {
	for ; n > 0; n -= 64 {
		set += m.add(word, min(n, 64))
	}
	return set
}

// addRuns appends n bits in the hybrid encoding, and returns how many are set.
// There must be 8 bytes of capacity beyond data.
func (m *mask) addRuns(data []byte, n int) (set int, err error) {
	for n > 0 {
		length, packed, run, rest, err := nextRun(data, 1, n)
		switch {
		case err != nil:
			return 0, err
		case packed:
			for at := 0; at < length; at += 64 {
				set += m.add(binary.LittleEndian.Uint64(run[at/8:at/8+8]), min(length-at, 64))
			}
		case run[0] > 1:
			return 0, damaged("a flat column has a value at depth %d", run[0])
		default:
			set += m.addRepeated(-uint64(run[0]), length)
		}
		data, n = rest, n-length
	}
	return set, nil
}

// addMask appends bits from to to of other, and returns how many are set.
func (m *mask) addMask(other *mask, from, to int) (set int) {
	for from < to {
		n := min(to-from, 64-from%64)
		set += m.add(other.words[from/64]>>(from%64), n)
		from += n
	}
	return set
}

// before returns how many bits are set before bit n.
func (m *mask) before(n int) int {
	return kernel.Count(m.words[:n/64]) + bits.OnesCount64(m.words[n/64]&(1<<(n%64)-1))
}

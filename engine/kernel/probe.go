package kernel

// Probe is a test of three bytes of a string, which few places in a text pass unless the string is there.
type Probe struct {
	at           [3]int
	bytes, cases uint64 // one byte for each of at
}

// NewProbe returns a probe for part, which is not empty. With fold, ASCII letters match in either case.
func NewProbe(part string, fold bool) Probe {
	p := Probe{at: [3]int{0, len(part) / 2, len(part) - 1}}
	for i, at := range p.at {
		b := part[at]
		if lower := b | 0x20; fold && 'a' <= lower && lower <= 'z' {
			p.cases |= 0x20 << (8 * i)
		}
		p.bytes |= uint64(b) << (8 * i)
	}
	p.bytes |= p.cases
	return p
}

// Places writes a mask, with a bit for each byte of text, of where the probe's string may start.
func (p Probe) Places(mask []uint64, text []byte) {
	starts := max(len(text)-p.at[2], 0)
	n := whole(starts, word)
	clear(mask[n/word:])
	if starts > 0 {
		best.probe(mask, text[:n], text[p.at[1]:], text[p.at[2]:], p.bytes, p.cases)
		probe(mask[n/word:], text[n:starts], text[n+p.at[1]:], text[n+p.at[2]:], p.bytes, p.cases)
	}
}

func probe(mask []uint64, first, middle, last []byte, bytes, cases uint64) {
	for from := 0; from < len(first); from += word {
		var found uint64
		for i := min(from+word, len(first)) - 1; i >= from; i-- {
			found = 2*found + bit(uint64(first[i])|uint64(middle[i])<<8|uint64(last[i])<<16|cases == bytes)
		}
		mask[from/word] = found
	}
}

package column

import "github.com/allot/allot/engine/kernel"

// A flag is tested far more often than it is read, and a byte a row is eight times what that takes.
const (
	mostMasks      = 3
	leastMaskedRun = 4096
)

// indexCodes gives a coded chunk with very few values a mask of the rows of each.
func (c *Chunk) indexCodes() {
	if c.Top < 2 || c.Top > mostMasks || c.Rows < leastMaskedRun {
		return
	}
	words := (c.Rows + 63) / 64
	c.masks = make([]uint64, int(c.Top)*words)
	for code := uint32(1); code <= c.Top; code++ {
		kernel.Fill(c.MaskOf(code), c.Rows)
		kernel.KeepRange(c.MaskOf(code), c.Codes, code, code)
	}
}

// MaskOf returns the rows that have a code, or nil if the chunk does not keep them.
func (c *Chunk) MaskOf(code uint32) []uint64 {
	if c.masks == nil || code == 0 || code > c.Top {
		return nil
	}
	words := len(c.masks) / int(c.Top)
	return c.masks[int(code-1)*words:][:words]
}

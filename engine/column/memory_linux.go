package column

import "golang.org/x/sys/unix"

// adviseHuge asks for huge pages. Go aligns large objects to pages, as madvise requires.
func adviseHuge(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice: small pages work too
}

// Command asm writes the kernel package's amd64 assembly; `go generate` there runs it. It is a module
// of its own, so that the product does not depend on avo. Start reading at [isa].
//
// Each routine has the signature and the meaning of the Go function whose name it extends, and the
// limits that kernel's level type states. Operands are in Go's order, with the destination last.
// No routine uses a gather, PDEP or PEXT instruction: scalar code is as fast on AMD, or much faster.
package main

import . "github.com/mmcloughlin/avo/build"

func main() {
	ConstraintExpr("amd64")
	scalarRoutines()
	for _, x := range []isa{avx2, avx512} {
		x.maskRoutines()
		x.filterRoutines()
		x.readRoutines()
		x.numberRoutines()
		x.reduceRoutines()
		x.singleRoutines()
	}
	Generate()
}

// scalarRoutines writes what both levels share.
func scalarRoutines() {
	count()
	indexesByBit("indexesFewAMD64", 2)
	indexesByBit("indexesSomeAVX2", 8)
	for width := 1; width <= 4; width++ {
		gather(width)
	}
	for width := 2; width <= 4; width++ {
		keepSetByBit(width)
	}
	keepLargeSet(3)
	keepLargeSet(4)
	scatterRoutines()
}

// Package difftest checks that the engine and DuckDB give the same answers to generated queries over
// generated tables. It holds only tests; start reading at TestAgreesWithDuckDB. To search further:
//
//	go test ./engine/difftest -queries 50000 -seed 2
package difftest

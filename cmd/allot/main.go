// Command allot shares a machine fairly between the jobs of its users. Run `allot help`.
package main

import (
	"os"

	"github.com/allot/allot/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

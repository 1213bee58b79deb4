// Command ising is quench with one more stage.
package main

import (
	"embed"

	"example.com/ising/lattice"
	"github.com/quench/quench/pipeline"
	"github.com/quench/quench/registry"
	"github.com/quench/quench/stages"
)

//go:embed lattice
var source embed.FS

func main() {
	pipeline.Main(stages.Builtin(), registry.Plugin{Stages: []registry.Stage{lattice.Ising}, Source: source})
}

// Command quench runs studies: graphs of stages over a parameter sweep.
package main

import (
	"github.com/quench/quench/experiments"
	"github.com/quench/quench/pipeline"
	"github.com/quench/quench/stages"
)

func main() { pipeline.Main(stages.Builtin(), experiments.Bundled()) }

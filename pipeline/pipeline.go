// Package pipeline is quench's engine: its command line, and the same as a
// library. Stages come from plugins; see package registry.
package pipeline

import (
	"os"

	"github.com/quench/quench/pipeline/internal/cli"
	"github.com/quench/quench/registry"
)

// Main runs the quench command line with the plugins' stages, and exits.
func Main(plugins ...registry.Plugin) { os.Exit(cli.Main(os.Args[1:], plugins)) }

// Package experiments holds the studies that come with quench.
package experiments

import (
	"embed"

	"github.com/quench/quench/registry"
)

//go:embed *.toml
var studies embed.FS

// Bundled returns a plugin that gives the studies to `quench init`.
func Bundled() registry.Plugin { return registry.Plugin{Studies: studies} }

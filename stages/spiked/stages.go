// Package spiked holds the spiked.* stages.
package spiked

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{}
}

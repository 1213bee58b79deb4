// Package data holds the data.* stages.
package data

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		arrayStage,
		tableStage,
	}
}

// Package disorder holds the disorder.* stages.
package disorder

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		goeStage,
		loadStage,
		perturbStage,
		spikedStage,
	}
}

// Package langevin holds the langevin.* stages.
package langevin

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		simulateStage,
		evolveStage,
		fdtStage,
	}
}

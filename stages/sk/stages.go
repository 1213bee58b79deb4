// Package sk holds the sk.* stages.
package sk

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		ampStage,
		distanceStage,
		exactDistanceStage,
		exactStage,
		glauberStage,
		localizeGradedStage,
		localizeStage,
		observeStage,
		roundStage,
		stateEvolutionStage,
		tapNGDStage,
		temperingStage,
		tiltStage,
	}
}

// Package fit holds the fit.* stages: least-squares fits and crossings, with
// standard errors.
package fit

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		crossingStage(),
		curveStage(),
		powerLawStage(),
	}
}

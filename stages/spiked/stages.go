// Package spiked holds the spiked.* stages: approximate message passing for
// the spiked matrix-tensor model, and its limit at infinite size.
package spiked

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		ampStage,
		stateEvolutionStage,
	}
}

// iterationColumn numbers the rows of a table from 0.
func iterationColumn(rows int) registry.Column {
	numbers := make([]float64, rows)
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return registry.Numbers("iteration", numbers...)
}

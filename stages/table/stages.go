// Package table holds the table.* stages, which derive, select, join,
// average and check the rows of tables.
package table

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		checkStage(),
		deriveStage(),
		filterStage(),
		joinStage(),
		summarizeStage(),
	}
}

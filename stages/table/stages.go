// Package table holds the table.* stages, which derive, select, join,
// average and check the rows of tables.
package table

import "github.com/quench/quench/registry"

// errSuffix marks the column that holds another's standard error.
const errSuffix = "_err"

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

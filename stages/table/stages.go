// Package table holds the table.* stages.
package table

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{}
}

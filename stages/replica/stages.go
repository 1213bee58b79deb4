// Package replica holds the replica.* stages.
package replica

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{}
}

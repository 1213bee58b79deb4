// Package exec holds the exec.* stages.
package exec

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{}
}

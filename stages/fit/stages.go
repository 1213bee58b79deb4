// Package fit holds the fit.* stages.
package fit

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{}
}

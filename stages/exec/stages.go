// Package exec holds exec.command, which makes a stage of a program in any language.
package exec

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		commandStage(),
	}
}

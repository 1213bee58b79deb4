// Package plot holds the plot.* stages, which turn tables into figures.
package plot

import "github.com/quench/quench/registry"

// Stages returns the stages of this package.
func Stages() []registry.Stage {
	return []registry.Stage{
		linesStage(),
		heatmapStage(),
		histogramStage(),
		panelsStage(),
	}
}

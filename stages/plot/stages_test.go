package plot

import (
	"testing"

	"github.com/quench/quench/registry/stagetest"
)

func TestStagesKeepTheContract(t *testing.T) {
	l, m, h := energyFigure(), phaseFigure(5, "m"), overlapFigure()
	l.DPI, m.DPI, h.DPI = 50, 50, 50
	p := panelsOf(draw(t, lines, l), draw(t, heatmap, m))
	p.DPI = 50
	stagetest.Check(t, linesStage(), l)
	stagetest.Check(t, heatmapStage(), m)
	stagetest.Check(t, histogramStage(), h)
	stagetest.Check(t, panelsStage(), p)
}

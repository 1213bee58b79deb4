package sk

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quench/quench/registry/stagetest"
)

func TestRoundKeepsTheMean(t *testing.T) {
	const chains = 10000
	means := []float64{-1, -0.6, 0, 0.3, 1}
	stagetest.Check(t, roundStage, roundParams{Mean: arrayOf(5, slices.Repeat(means, 9)...)})
	spins := succeed(Round(taskWithSeed(t, 1), arrayOf(5, slices.Repeat(means, chains)...), nil))
	sums := make([]float64, len(means))
	for chain := range chains {
		floats.Add(sums, spins.Row(chain))
	}
	for i, m := range means {
		wantWithin(t, "the mean spin", sums[i]/chains, m, 4*math.Sqrt((1-m*m)/chains))
	}
	if few := succeed(Round(taskWithSeed(t, 1), arrayOf(5, slices.Repeat(means, 20)...), nil)); !slices.Equal(few.Data, spins.Data[:100]) {
		t.Error("more chains changed the earlier ones")
	}
}

func TestRoundWithGivenUniforms(t *testing.T) {
	p := roundParams{Mean: arrayOf(4, 0, 0, 0.5, -1), Uniforms: arrayOf(4, 0.49, 0.5, 0.7, 0)}
	stagetest.Check(t, roundStage, p)
	if got := succeed(Round(taskWithSeed(t, 1), p.Mean, p.Uniforms)).Data; !slices.Equal(got, []float64{1, -1, 1, -1}) {
		t.Errorf("spins %v", got)
	}
}

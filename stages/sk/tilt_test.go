package sk

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/quench/quench/registry/stagetest"
)

func TestTiltHasMeanAndVarianceT(t *testing.T) {
	const time, count = 2.5, 200 * 101
	spins := coinFlips(200, 101, 1)
	stagetest.Check(t, tiltStage, tiltParams{Spins: spins, T: time})
	field := succeed(Tilt(taskWithSeed(t, 1), spins, time))
	mean, variance := stat.MeanVariance(floats.MulTo(make([]float64, count), field.Data, spins.Data), nil)
	wantWithin(t, "the mean of x y", mean, time, 4*math.Sqrt(time/count))
	wantWithin(t, "the variance of x y", variance, time, 4*time*math.Sqrt(2.0/count))
	if few := succeed(Tilt(taskWithSeed(t, 1), coinFlips(3, 101, 1), time)); !slices.Equal(few.Data, field.Data[:303]) {
		t.Error("more chains changed the earlier ones")
	}
}

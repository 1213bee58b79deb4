// Package lattice holds stages for models on a lattice.
package lattice

import (
	"math"
	"slices"

	"github.com/quench/quench/registry"
)

type isingParams struct {
	L      int     `param:"L" min:"2" max:"4096" doc:"The side of the periodic square lattice."`
	Beta   float64 `param:"beta" min:"0" doc:"The inverse temperature."`
	Sweeps int     `param:"sweeps" default:"500" min:"1" doc:"The sweeps to measure, after as many to equilibrate."`
}

type isingOutputs struct {
	Table *registry.Table `output:"table" columns:"energy" doc:"The mean energy per spin."`
}

// Ising is the stage lattice.ising.
var Ising = registry.Define(registry.Spec{Use: "lattice.ising", Doc: "Runs a heat bath on the 2D Ising model.", Random: true}, ising)

func ising(task *registry.Task, p isingParams) (isingOutputs, error) {
	random, n, energy := task.Rand(0), p.L*p.L, 0.0
	spins := slices.Repeat([]float64{1}, n)
	for sweep := -p.Sweeps; sweep < p.Sweeps && task.Err() == nil; sweep++ {
		for i := range spins {
			row := i - i%p.L
			field := spins[row+(i+1)%p.L] + spins[row+(i+p.L-1)%p.L] + spins[(i+p.L)%n] + spins[(i+n-p.L)%n]
			spins[i] = math.Copysign(1, (1+math.Tanh(p.Beta*field))/2-random.Float64())
			if sweep >= 0 {
				energy -= spins[i] * field / 2
			}
		}
	}
	return isingOutputs{registry.NewTable(registry.Numbers("energy", energy/float64(n*p.Sweeps)))}, task.Err()
}

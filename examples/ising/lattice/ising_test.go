package lattice

import (
	"testing"

	"github.com/quench/quench/registry/stagetest"
)

func TestIsing(t *testing.T) {
	stagetest.Check(t, Ising, isingParams{L: 8, Beta: 0.4, Sweeps: 20})
}

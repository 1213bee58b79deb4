package sk

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/quench/quench/registry"
	"github.com/quench/quench/stages/internal/kernel"
)

var observeStage = registry.Define(registry.Spec{
	Use: "sk.observe",
	Doc: "Measures the energy and the overlaps of a set of samples. The energy per spin is " +
		"-(1/n) sum_{i<j} A_ij x_i x_j, and tends to -beta/2 for beta < 1. The overlap q = x.x'/n is taken over all " +
		"distinct pairs of chains, and the susceptibility n<q^2> tends to 1/(1 - beta^2). " +
		"Errors treat the chains as independent.",
}, runObserve)

type observeParams struct {
	Couplings *registry.Couplings `param:"couplings" doc:"The matrix A. Its diagonal is ignored."`
	Spins     *registry.Array     `param:"spins" doc:"Spins of -1 or +1, one row per chain."`
	Precision string              `param:"precision" default:"float64" choices:"float32|float64" doc:"The arithmetic of the energies. With float32 the matrix takes half the memory."`
}

type observeOutputs struct {
	Table    *registry.Table `output:"table" columns:"energy,energy_err,energy_min,susceptibility,susceptibility_err" doc:"One row. A cell that needs more chains than there are is empty."`
	Overlaps *registry.Table `output:"overlaps" columns:"overlap,count" doc:"The number of pairs at each possible overlap, from the least seen to the greatest."`
}

// energyBatch is how many chains one thread multiplies at a time.
const energyBatch = 96

func (p observeParams) Memory(inputs map[string]registry.Size) int64 {
	n, size := inputs["couplings"].Rows, 8
	if p.Precision == "float32" {
		size = 4
	}
	return kernel.MatrixBytes(n, size) + 2*kernel.BatchBytes(inputs["spins"].Rows, n, size)
}

func runObserve(task *registry.Task, p observeParams) (observeOutputs, error) {
	measure := Energies
	if p.Precision == "float32" {
		measure = energiesIn[float32]
	}
	energies, err := measure(task, p.Couplings, p.Spins)
	if err != nil {
		return observeOutputs{}, err
	}
	overlaps, err := countOverlaps(task, p.Spins)
	if err != nil {
		return observeOutputs{}, err
	}
	energy, energyErr := meanWithError(energies)
	chi, chiErr := overlaps.susceptibility()
	return observeOutputs{
		Table: registry.NewTable(
			registry.Numbers("energy", energy), registry.Numbers("energy_err", energyErr),
			registry.Numbers("energy_min", slices.Min(energies)),
			registry.Numbers("susceptibility", chi), registry.Numbers("susceptibility_err", chiErr)),
		Overlaps: overlaps.histogram(),
	}, nil
}

// Energies returns -(1/n) sum_{i<j} A_ij x_i x_j for each row x of spins.
func Energies(task *registry.Task, couplings *registry.Couplings, spins *registry.Array) ([]float64, error) {
	return energiesIn[float64](task, couplings, spins)
}

var errEnergyOverflow = errors.New("the couplings are so large that the energy overflows: scale them down")

func energiesIn[T kernel.Float](task *registry.Task, couplings *registry.Couplings, spins *registry.Array) ([]float64, error) {
	n := couplings.N
	if err := requireSites("spins", spins, n); err != nil {
		return nil, err
	}
	if err := requireSpins("spins", spins); err != nil {
		return nil, err
	}
	a, err := kernel.Pack[T](task, couplings)
	if err != nil {
		return nil, err
	}
	energies := make([]float64, spins.Rows)
	err = task.Parallel((spins.Rows+energyBatch-1)/energyBatch, func(_, batch int) {
		first := batch * energyBatch
		chains := min(energyBatch, spins.Rows-first)
		x, h := kernel.NewBatch[T](chains, n), kernel.NewBatch[T](chains, n)
		for c := range chains {
			kernel.Convert(x.Row(c), spins.Row(first+c))
		}
		a.MulParallel(task, h, x)
		for c := range chains {
			energies[first+c] = (0 - float64(a.Dot(x.Row(c), h.Row(c)))) / float64(2*n)
		}
	})
	if err == nil && slices.ContainsFunc(energies, func(e float64) bool { return !(math.Abs(e) < 1e150) }) {
		err = errEnergyOverflow
	}
	return energies, err
}

// overlapCounts is all in integers, so that the order of threads leaves no trace.
type overlapCounts struct {
	n, chains int
	// pairs counts the pairs of chains that differ in each number of spins.
	pairs []int64
	// squares holds, for one chain in each distinct state, the sum of (x.x')^2
	// over all the other chains; counts says how many chains are in that state.
	squares, counts []int64
}

func countOverlaps(task *registry.Task, spins *registry.Array) (overlapCounts, error) {
	// A band of states stays in the first cache while the others go by.
	const band = 64
	set, n := newSpinSet(spins), spins.Cols
	states := len(set.counts)
	empty := func() *overlapCounts {
		return &overlapCounts{n: n, chains: spins.Rows, pairs: make([]int64, n+1), squares: make([]int64, states), counts: set.counts}
	}
	partial, bands := make([]*overlapCounts, task.Threads()), (states+band-1)/band
	err := task.Parallel(bands, func(thread, item int) {
		if partial[thread] == nil {
			partial[thread] = empty()
		}
		partial[thread].addBand(set, item*band, min(states, (item+1)*band))
		if thread == 0 {
			task.Progress(1 - math.Pow(1-float64(item+1)/float64(bands), 2))
		}
	})
	total := empty()
	for i, count := range set.counts {
		total.pairs[0] += count * (count - 1) / 2
		total.squares[i] = (count - 1) * int64(n) * int64(n)
	}
	for _, part := range partial {
		if part != nil {
			addCounts(total.pairs, part.pairs)
			addCounts(total.squares, part.squares)
		}
	}
	return *total, err
}

func addCounts(sums, counts []int64) {
	for i, count := range counts {
		sums[i] += count
	}
}

// addBand pairs the states from first up to end with each other and with all later ones.
func (o *overlapCounts) addBand(set spinSet, first, end int) {
	for j := first + 1; j < len(set.counts); j++ {
		other, count, squares := set.state(j), set.counts[j], int64(0)
		for i := first; i < min(end, j); i++ {
			distance := hamming(other, set.state(i))
			product := int64(o.n - 2*distance)
			o.pairs[distance] += count * set.counts[i]
			o.squares[i] += count * product * product
			squares += set.counts[i] * product * product
		}
		o.squares[j] += squares
	}
}

// susceptibility returns n<q^2> with its jackknife error over chains. Pairs
// that share a chain are correlated, so the error cannot come from the histogram.
func (o overlapCounts) susceptibility() (chi, standardError float64) {
	if o.chains < 2 {
		return registry.Empty(), registry.Empty()
	}
	chains := float64(o.chains)
	perChain, weights := make([]float64, len(o.counts)), make([]float64, len(o.counts))
	for i, count := range o.counts {
		perChain[i], weights[i] = float64(o.squares[i])/(float64(o.n)*(chains-1)), float64(count)
	}
	chi, variance := stat.MeanVariance(perChain, weights)
	if o.chains < 3 {
		return chi, registry.Empty()
	}
	return chi, 2 * (chains - 1) / (chains - 2) * math.Sqrt(max(0, variance)/chains)
}

func (o overlapCounts) histogram() *registry.Table {
	var overlaps, counts []float64
	if nearest := slices.IndexFunc(o.pairs, func(count int64) bool { return count > 0 }); nearest >= 0 {
		for distance := o.n; distance >= nearest; distance-- {
			if o.pairs[distance] > 0 || counts != nil {
				overlaps = append(overlaps, float64(o.n-2*distance)/float64(o.n))
				counts = append(counts, float64(o.pairs[distance]))
			}
		}
	}
	return registry.NewTable(registry.Numbers("overlap", overlaps...), registry.Numbers("count", counts...))
}

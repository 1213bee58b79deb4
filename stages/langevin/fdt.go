package langevin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/quench/quench/registry"
)

type fdtParams struct {
	Table       *registry.Table `param:"table" doc:"A two_time table of langevin.evolve, or any with the columns t, t_prime, C and chi."`
	Temperature float64         `param:"temperature" default:"1" above:"0" doc:"Temperature of the bath at the times t. Above the plateau, chi = (1 - C) / temperature."`
	Low         float64         `param:"low" default:"0.5" min:"0" below:"1" doc:"Lower end of the fit in C, as a share of the plateau q."`
	High        float64         `param:"high" default:"0.9" above:"0" max:"1" doc:"Upper end of the fit in C, as a share of q."`
	Plateau     *float64        `param:"plateau" above:"0" below:"1" doc:"A known plateau, such as the q of replica.threshold, to place the window instead of the measured one."`
}

func (p *fdtParams) Validate() error {
	if p.Low >= p.High {
		return registry.BadParam("low", "must be below high = %g", p.High)
	}
	return nil
}

// window returns the range of C to fit, for a measured plateau q.
func (p *fdtParams) window(q float64) (from, to float64) {
	if p.Plateau != nil {
		q = *p.Plateau
	}
	return p.Low * q, p.High * q
}

type fdtOutputs struct {
	Table *registry.Table `output:"table" columns:"t,x,x_err,q" doc:"A row for each t and each point of the collected axes, empty where there is no plateau to fit. x_err is half the change of the slope between the two halves of the window."`
}

var fdtStage = registry.Define(registry.Spec{
	Use: "langevin.fdt",
	Doc: "Measures the fluctuation-dissipation ratio x and the plateau q of an ageing system. " +
		"At each t, a line of slope -x / temperature is fitted to chi against C below the plateau, " +
		"and q is where that line meets the line of equilibrium.",
	Quick: true,
}, runFDT)

// An fdtPoint is C and temperature times chi, at one waiting time.
type fdtPoint struct{ waiting, c, chi float64 }

// An fdtCurve is the points of one time t, in order of waiting time.
type fdtCurve []fdtPoint

func runFDT(task *registry.Task, params fdtParams) (fdtOutputs, error) {
	var columns [4][]float64
	for i, name := range [...]string{"t", "t_prime", "C", "chi"} {
		var err error
		if columns[i], err = params.Table.Numbers(name); err != nil {
			return fdtOutputs{}, fmt.Errorf("give a two_time table, such as \"@dynamics.two_time\": %w", err)
		}
	}
	t, waiting, c, chi := columns[0], columns[1], columns[2], columns[3]
	axes := slices.DeleteFunc(slices.Clone(params.Table.Columns), func(column registry.Column) bool {
		return !column.Axis || column.Name == "t" || column.Name == "t_prime"
	})
	var curves []fdtCurve
	var firstRows []int
	places, latest := map[string]int{}, math.Inf(-1)
	for row := range t {
		if math.IsNaN(t[row] + waiting[row] + c[row] + chi[row]) {
			continue
		}
		key := registry.FormatNumber(t[row])
		for _, axis := range axes {
			key += "\x00" + axis.At(row).String()
		}
		place, seen := places[key]
		if !seen {
			place, places[key] = len(curves), len(curves)
			curves, firstRows = append(curves, nil), append(firstRows, row)
		}
		curves[place] = append(curves[place], fdtPoint{waiting[row], c[row], params.Temperature * chi[row]})
		latest = max(latest, t[row])
	}
	if len(curves) == 0 {
		return fdtOutputs{}, errors.New("the table has no row with t, t_prime, C and chi")
	}

	fits := emptyTable("t", "x", "x_err", "q")
	for k, curve := range curves {
		now := t[firstRows[k]]
		slices.SortFunc(curve, func(a, b fdtPoint) int { return cmp.Compare(a.waiting, b.waiting) })
		for i, point := range curve[1:] {
			if point.waiting == curve[i].waiting && point != curve[i] {
				return fdtOutputs{}, fmt.Errorf("two rows differ at t = %g, t_prime = %g: the table mixes several runs", now, point.waiting)
			}
		}
		x, xErr, q, err := curve.fit(params)
		if err != nil {
			x, xErr, q = registry.Empty(), registry.Empty(), registry.Empty()
			// No system has a plateau at first, so only the end deserves a warning.
			if now == latest {
				task.Warn("x and q are empty at t = %g: %v", now, err)
			}
		}
		appendRow(fits, now, x, xErr, q)
	}
	table := registry.NewTable(axes...).Select(firstRows)
	table.Columns = append(table.Columns, fits.Columns...)
	return fdtOutputs{table}, nil
}

// fit finds the window and the plateau together, since each follows from the other.
func (curve fdtCurve) fit(params fdtParams) (x, xErr, q float64, err error) {
	// The knee is the point that lies highest above the chord from C = 1.
	oldest := curve[0]
	height := func(p fdtPoint) float64 { return p.chi*(1-oldest.c) - oldest.chi*(1-p.c) }
	q = slices.MaxFunc(curve, func(a, b fdtPoint) int { return cmp.Compare(height(a), height(b)) }).c
	for range 200 {
		from, to := params.window(q)
		var intercept float64
		x, intercept = curve.line(from, to)
		if math.Abs(x-1) < 0.02 {
			return 0, 0, 0, errors.New("chi follows the line of equilibrium, with no plateau")
		}
		next := (1 - intercept) / (1 - x)
		if !(next > 0 && next < 1) {
			break
		}
		if math.Abs(next-q) < 1e-12 {
			lower, _ := curve.line(from, (from+to)/2)
			upper, _ := curve.line((from+to)/2, to)
			return x, math.Abs(upper-lower) / 2, q, curve.supports(q, from, to)
		}
		q = next
	}
	return 0, 0, 0, errors.New("no plateau was found: check temperature, or give later times or more waiting_times")
}

// supports says why a fit on the given range of C cannot be trusted, if it cannot.
func (curve fdtCurve) supports(q, from, to float64) error {
	inside, lowest := 0, 1.0
	for _, p := range curve {
		lowest = min(lowest, p.c)
		if p.c >= from && p.c <= to {
			inside++
		}
		if p.c > (1+q)/2 && math.Abs(p.chi-(1-p.c)) > 0.1*(1-p.c)+1e-6 {
			return errors.New("above the plateau, chi is not (1 - C) / temperature: check temperature, or give later times")
		}
	}
	if lowest > from {
		return fmt.Errorf("the fit needs C down to %.3g, and it ends at %.3g: raise low, or give earlier waiting_times", from, lowest)
	}
	if inside < 3 {
		return fmt.Errorf("fewer than three waiting_times have C between %.3g and %.3g", from, to)
	}
	return nil
}

// line fits chi = intercept - x C to the polygon through the points, on a range
// of C. Equal lengths of C count equally, wherever the waiting times crowd.
func (curve fdtCurve) line(from, to float64) (x, intercept float64) {
	var length, sumC, sumChi, sumCC, sumCChi float64
	for i, b := range curve[1:] {
		a := curve[i]
		left, right := max(from, min(a.c, b.c)), min(to, max(a.c, b.c))
		if left >= right {
			continue
		}
		// Gauss's two points are exact for these sums.
		half := (right - left) / 2
		for _, c := range [...]float64{left + half*(1-1/math.Sqrt(3)), left + half*(1+1/math.Sqrt(3))} {
			chi := a.chi + (b.chi-a.chi)*(c-a.c)/(b.c-a.c)
			length, sumC, sumChi = length+half, sumC+half*c, sumChi+half*chi
			sumCC, sumCChi = sumCC+half*c*c, sumCChi+half*c*chi
		}
	}
	x = (sumC*sumChi - length*sumCChi) / (length*sumCC - sumC*sumC)
	return x, (sumChi + x*sumC) / length
}

package twotime

import (
	"fmt"
	"math"
	"slices"

	"github.com/quench/quench/stages/internal/model"
)

// Problem is a run of the dynamics from a random start with overlap M0.
type Problem struct {
	Model    model.Model
	Schedule model.Schedule
	// Landmarks are times near which the schedule may do something brief.
	Landmarks []float64
	M0        float64
	TMax      float64
	// Tolerance is the relative error of m to aim for.
	Tolerance float64
}

// overlap returns m for y = log(m/m0).
func (p *Problem) overlap(y float64) float64 {
	if y > 500 { // exp(y) alone could overflow
		return math.Exp(math.Log(p.M0) + y)
	}
	return p.M0 * math.Exp(y)
}

// multiplier returns the mu that keeps x on the sphere.
func (p *Problem) multiplier(c model.Controls, matrixEnergy, tensorEnergy float64) float64 {
	return c.Temperature - 2*c.Matrix*matrixEnergy - float64(p.Model.P)*c.Tensor*tensorEnergy
}

// fastestRate estimates the rate of the quickest relaxation, from the bath, the
// half-width of the Hessian's spectrum and its centre mu.
func (p *Problem) fastestRate(c model.Controls, mu float64) float64 {
	variance := c.Matrix*c.Matrix*p.Model.Matrix().D2Q(1) + c.Tensor*c.Tensor*p.Model.Tensor().D2Q(1)
	return max(1, c.Temperature, 2*math.Sqrt(variance), math.Abs(mu))
}

// Snapshot is all that a [Solver] needs to go on to the same bits. Its fields
// are exported for encoding/gob alone.
type Snapshot struct {
	History history
	// Recent holds the unknowns of the last rows, on the present layout.
	Recent  []state
	Newton  newton
	Control stepControl
	// Breaks counts the breaks in the protocol that lie behind.
	Breaks int
	// Finest is the width of the narrowest panel at fixed lag so far.
	Finest float64
}

// Solver integrates a [Problem] one step at a time.
type Solver struct {
	Snapshot
	problem   Problem
	settings  settings
	survey    survey
	equations equations
	// scheduleErr keeps the schedule's first failure within a step.
	scheduleErr error
}

// New returns a solver at t = 0.
func New(problem Problem) (*Solver, error) {
	s := &Solver{problem: problem, settings: settingsFor(problem.Tolerance, problem.TMax)}
	s.History.basis = newBasis(s.settings.order)
	start, err := problem.Schedule(0)
	if err != nil {
		return nil, err
	}
	s.Finest = finestFor(problem.fastestRate(start, 0))
	if s.survey, err = surveyProtocol(problem.Schedule, problem.Landmarks, problem.TMax, s.Finest); err != nil {
		return nil, err
	}
	if len(s.survey.breaks) > 0 && s.survey.breaks[0].from < 1e-5*s.Finest {
		s.Breaks++
	}
	energies := scalars{MatrixEnergy: -problem.Model.Matrix().Q(problem.M0), TensorEnergy: -problem.Model.Tensor().Q(problem.M0)}
	s.restart(0, energies, nil, nil, nil, func(finest float64) layout { return layout{[]float64{0}, finest, 0} })
	return s, s.scheduleErr
}

// Restore goes on from the snapshot of a solver of the same problem.
func (s *Solver) Restore(snapshot Snapshot) {
	snapshot.History.basis, snapshot.History.stencils = s.History.basis, nil
	s.Snapshot, s.equations = snapshot, equations{}
	s.History.updateStencils()
}

// Time returns the time reached.
func (s *Solver) Time() float64 { return s.History.last().T }

// Done reports whether the solver has reached TMax.
func (s *Solver) Done() bool { return s.Time() >= s.problem.TMax }

// controls gives the protocol as the solver follows it: a break takes no time,
// and nothing changes after TMax.
func (s *Solver) controls(t float64) model.Controls {
	for _, b := range s.survey.breaks[:s.Breaks] {
		if t > b.from && t < b.to {
			t = b.to
		}
	}
	c, err := s.problem.Schedule(min(t, s.problem.TMax))
	if s.scheduleErr == nil {
		s.scheduleErr = err
	}
	return c
}

// firstStep is a step after a restart, as a share of the finest panel. It is so
// short that the first steps need neither a high order nor control.
const firstStep = 1e-4

// restart adds a row at t whose stretching panels have no width yet. c, r and
// rescaled are its values on the fixed panels.
func (s *Solver) restart(t float64, values scalars, c, r, rescaled []float64, layoutFor func(finest float64) layout) {
	controls := s.controls(t)
	if s.Breaks > 0 {
		controls = s.controls(s.survey.breaks[s.Breaks-1].to)
	}
	mu := s.problem.multiplier(controls, values.MatrixEnergy, values.TensorEnergy)
	finest := finestFor(s.problem.fastestRate(controls, mu))
	s.Finest = min(s.Finest, finest)
	ones := slices.Repeat([]float64{1}, stretchPanels*s.settings.order)
	c, r, rescaled = slices.Concat(c, ones), slices.Concat(r, ones), slices.Concat(rescaled, ones)
	s.History.restart(layoutFor(finest), t, values)
	s.History.fill(c, r, rescaled)
	s.Recent = []state{slices.Concat(c, rescaled, []float64{atMu: mu, atZ: values.Z, atG: values.G})}
	s.Control.Step = max(firstStep*finest*math.Sqrt(s.problem.Tolerance/1e-3), 1e-13*t)
	s.Newton.Usable = false
}

// crossBreak restarts from the last row, with the protocol's values after the break.
func (s *Solver) crossBreak() {
	h := &s.History
	last, old := *h.last(), h.current()
	coefficients := h.coefficients(old, len(h.Rows)-1)
	var r []float64
	for panel := range old.Layout.panels() {
		for _, x := range h.basis.nodes {
			_, value, _ := horner(h.basis.panelOf(coefficients, panel), x)
			r = append(r, value)
		}
	}
	s.Breaks++
	newest := s.Recent[len(s.Recent)-1]
	s.restart(last.T, last.scalars, newest.c(), r, newest.rescaled(), func(finest float64) layout {
		return old.Layout.restarted(last.T, finest)
	})
}

// nextStop returns the next time on which a step must end.
func (s *Solver) nextStop() float64 {
	if s.Breaks < len(s.survey.breaks) {
		return s.survey.breaks[s.Breaks].from
	}
	// A break just before TMax still needs room for a step.
	h := &s.History
	if began := h.Rows[h.last().First].T; began > 0 {
		return max(s.problem.TMax, began+max(firstStep*h.current().Layout.Finest, 1e-12*began))
	}
	return s.problem.TMax
}

// Step adds one row, which has converged and met the tolerance, or fails with
// the time reached and the cause.
func (s *Solver) Step() error {
	if err := s.step(); err != nil {
		return fmt.Errorf("the solver stopped at t = %.6g, where m = %.3g: %w", s.Time(), s.problem.overlap(s.History.last().Z+s.History.last().G), err)
	}
	return nil
}

var Trace func(string, ...any)

func (s *Solver) step() error {
	h := &s.History
	if s.Time() >= s.nextStop() && s.Breaks < len(s.survey.breaks) {
		s.crossBreak()
	}
	t, stop := s.Time(), s.nextStop()
	rate := s.problem.fastestRate(s.controls(t), s.Recent[len(s.Recent)-1].scalars()[atMu])
	if len(s.Recent) > bdfOrder {
		s.adaptLayout(rate)
	}
	l := &h.current().Layout
	limit := min(s.settings.stepShare*l.span(t), max(s.survey.stepLimit(t, stop), firstStep*l.Finest))
	growth := 1.1
	if l.Depth == 0 {
		growth = 1.3
	}
	for {
		end := s.Control.propose(t, limit, stop)
		if end-t < max(1e-9*l.Finest, 1e-14*t) && end < stop {
			return fmt.Errorf("step too small")
		}
		s.equations.prepare(&s.problem, h, s.Recent, end, s.Finest, s.controls)
		if s.scheduleErr != nil {
			h.pop()
			return s.scheduleErr
		}
		weights := s.weights(rate)
		it, fa := s.Newton.Iterations, s.Newton.Factorizations
		correction, converged := s.Newton.solve(&s.equations, weights, s.settings.rootError)
		excess := math.Inf(1)
		worst := 0
		if converged {
			excess, worst = s.stepError(correction, rate)
			excess /= s.settings.stepError
			if len(s.Recent) <= bdfOrder {
				excess = 0
			}
		}
		if Trace != nil {
			tail, where := 0.0, 0
			for k := range s.equations.grid.panels {
				v := 0.0
				for j, w := range h.basis.highest {
					v += w * s.equations.row[k*h.basis.order+j]
				}
				if math.Abs(v) > tail {
					tail, where = math.Abs(v), k
				}
			}
			Trace("t=%.6g dt=%.3g /lim=%.2f N=%d b=%g ex=%.2g @%d it=%d fa=%d m=%.4g z=%.4g g=%.4g tail=%.1e@%d/%d", end, end-t, (end-t)/limit, correction.nodes(), l.Depth, excess, worst, s.Newton.Iterations-it, s.Newton.Factorizations-fa, s.equations.m, h.last().Z, h.last().G, tail, where, l.fixedPanels())
		}
		if s.Control.judge(end-t, excess, growth) {
			s.equations.commit(h, correction)
			h.smooth(0, beta0)
			h.smooth(1, beta1)
			h.smooth(2, beta2)
			h.smooth(3, beta3)
			h.smooth(4, beta4)
			s.Recent = append(s.Recent[max(0, len(s.Recent)-bdfOrder):], slices.Clone(s.equations.row))
			return nil
		}
		h.pop()
	}
}

func (s *Solver) adaptLayout(rate float64) {
	h := &s.History
	finest := finestFor(rate)
	next, changed := h.current().Layout.adapt(h.sinceBreak(5), s.Control.Step/s.settings.stepShare, finest)
	if !changed {
		return
	}
	s.Finest = min(s.Finest, finest)
	c, rescaled := h.relayout(next)
	for k, old := range s.Recent {
		from := len(c) - len(s.Recent) + k
		s.Recent[k] = slices.Concat(c[from], rescaled[from], old.scalars())
	}
	s.Newton.Usable = false
}

// weights puts the unknowns on one scale. R counts through its integral.
func (s *Solver) weights(rate float64) state {
	g := s.equations.grid
	weights := newState(len(g.points))
	for j := range g.points {
		weights.c()[j], weights.rescaled()[j] = 1, 1+rate*g.panels[j/g.order].width/8
	}
	lost := 1 - s.History.last().G/10
	copy(weights.scalars(), []float64{atMu: 1 / rate, atZ: 1, atG: 1 / lost})
	return weights
}

func (s *Solver) stepError(correction state, rate float64) (float64, int) {
	worst, at := 0.0, 0
	for i, change := range correction[:2*correction.nodes()] {
		if math.Abs(change) > worst {
			worst, at = math.Abs(change), i
		}
	}
	change := correction.scalars()
	lost := 1 - s.History.last().G/10
	for i, v := range []float64{change[atMu] / rate, change[atZ], change[atG] / lost} {
		if math.Abs(v) > worst {
			worst, at = math.Abs(v), -1-i
		}
	}
	return worst, at
}

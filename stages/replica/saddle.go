package replica

import (
	"math"

	"github.com/quench/quench/registry"
)

// Saddle is a point of the one-step ansatz: the Parisi parameter X, the overlaps
// Q1 within a state and Q0 between states, and the overlap M with the signal.
type Saddle struct {
	Model        Model
	X, Q1, Q0, M float64
}

// d is D = 1 - q1 + x (q1 - q0).
func (s Saddle) d() float64 { return 1 - s.Q1 + s.X*(s.Q1-s.Q0) }

// Action returns the action per replica,
//
//	S = [(x-1)/x log(1-q1) + log(D)/x + (q0-m^2)/D + Q(1) + (x-1) Q(q1) - x Q(q0)]/2 + Q(m).
func (s Saddle) Action() float64 {
	m, gap := s.Model, (s.Q1-s.Q0)/(1-s.Q1)
	if s.X > 0 {
		gap = math.Log1p(s.X*gap) / s.X
	}
	entropy := math.Log1p(-s.Q1) + gap + (s.Q0-s.M*s.M)/s.d()
	return (entropy+m.Q(1)+(s.X-1)*m.Q(s.Q1)-s.X*m.Q(s.Q0))/2 + m.Q(s.M)
}

// Complexity returns -x^2 dS/dx.
func (s Saddle) Complexity() float64 {
	m, d, gap := s.Model, s.d(), s.Q1-s.Q0
	slope := (s.Q0-s.M*s.M)*gap/(d*d) - (m.Q(s.Q1) - m.Q(s.Q0))
	return (math.Log1p(s.X*gap/(1-s.Q1)) - s.X*gap/d + s.X*s.X*slope) / 2
}

// Replicon1 is negative if the states are unstable to splitting further.
func (s Saddle) Replicon1() float64 { return 1/((1-s.Q1)*(1-s.Q1)) - s.Model.D2Q(s.Q1) }

// Replicon0 is negative if the states are unstable to grouping into clusters.
func (s Saddle) Replicon0() float64 { return 1/(s.d()*s.d()) - s.Model.D2Q(s.Q0) }

// marginalTolerance keeps rounding from making a marginal solution unstable.
const marginalTolerance = 1e-8

func warnIfUnstable(task *registry.Task, s Saddle) {
	if s.Replicon1() < -marginalTolerance*s.Model.D2Q(s.Q1) {
		task.Warn("the one-step ansatz is unstable: replicon1 is negative")
	}
	if s.Replicon0() < -marginalTolerance*s.Model.D2Q(s.Q0) {
		task.Warn("the one-step ansatz is unstable: replicon0 is negative")
	}
}

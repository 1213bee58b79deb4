package twotime

import "math"

// settings are the numerical parameters that follow from one tolerance.
type settings struct {
	order     int     // nodes in a panel
	stepShare float64 // the longest step, as a share of the layout's span
	stepError float64 // the aim for the distance between prediction and solution
	rootError float64 // Newton's tolerance
}

var hook = func(*settings) {}

// settingsFor scales the steps as a method of third order needs. Late times need
// more nodes: ageing rests on terms of order 1/t, among terms of order one.
func settingsFor(tolerance, tMax float64) settings {
	refinement := math.Cbrt(tolerance / 1e-3)
	s := settings{order: 8, stepShare: min(0.05*refinement, 0.07), stepError: 3e-5 * math.Pow(refinement, 4)}
	s.rootError = s.stepError / 1000
	if tolerance < 5e-4 {
		s.order = 10
	}
	hook(&s)
	return s
}

// stepControl chooses the steps in time.
type stepControl struct {
	// Step is the next step that the error allows.
	Step               float64
	Accepted, Rejected int
}

// propose returns the end of a step from t. The step is at most limit, and two
// equal steps lead to end if one long step would leave a sliver.
func (c *stepControl) propose(t, limit, end float64) float64 {
	step := min(c.Step, limit)
	switch left := end - t; {
	case left <= step:
		return end
	case left < 2*step:
		return t + left/2
	}
	return t + step
}

// judge accepts or rejects a step whose error was the given multiple of the aim,
// and sets the next one, which is at most growth times as long.
func (c *stepControl) judge(step, excess, growth float64) (accepted bool) {
	factor := 0.8 / math.Sqrt(math.Sqrt(excess)) // the error goes as step^4
	if excess <= 2 {
		c.Step = step * min(max(factor, 0.7), growth)
		c.Accepted++
		return true
	}
	if !(factor > 0.4) {
		factor = 0.4
	}
	c.Step = step * factor
	c.Rejected++
	return false
}

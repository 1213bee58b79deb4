package slurm

import (
	"context"
	"time"

	"github.com/quench/quench/pipeline/internal/plan"
	"github.com/quench/quench/pipeline/internal/run"
	"github.com/quench/quench/pipeline/internal/store"
	"github.com/quench/quench/pipeline/internal/study"
	"github.com/quench/quench/pipeline/internal/workspace"
)

// basis is where an estimate comes from.
type basis struct {
	name string
	// hedge is the least number of jobs that the tasks are spread over, in case the estimate is far too low.
	hedge int
}

var (
	declaredQuick = basis{"quick stage", 1}
	ownRecords    = basis{"this stage's records", 4}
	otherRecords  = basis{"other records", 16}
	statedTime    = basis{"half of resources.time", 16}
	guess         = basis{"a guess", 32}
)

const (
	quickTask   = 10 * time.Millisecond
	figureTask  = 300 * time.Millisecond
	unknownTask = 10 * time.Second
	// cheapTask is the most that a task may take to go along with another stage's jobs.
	cheapTask = time.Second
)

// demand is what one stage has left to do.
type demand struct {
	*plan.Stage
	// states is indexed by task. The stale ones may have to run.
	states []run.State
	stale  int
	each   time.Duration
	basis  basis
}

func (d *demand) cheap() bool {
	return d.Resources == study.Resources{} && d.each <= cheapTask && (d.basis == declaredQuick || d.basis == ownRecords)
}

// survey lists the stages with tasks to run, in the plan's order.
func survey(ctx context.Context, w *workspace.Workspace, stages []*plan.Stage) (demands []*demand, err error) {
	results, err := w.Look(ctx, run.Options{Scrutiny: run.Predict})
	if err != nil {
		return nil, err
	}
	cache, err := w.Store()
	if err != nil {
		return nil, err
	}
	recorded := meanDurations(cache)
	for _, stage := range stages {
		result := results.Stages[stage.ID]
		if result.Stale == 0 {
			continue
		}
		d := &demand{Stage: stage, states: result.States, stale: result.Stale}
		d.each, d.basis = estimate(stage, recorded)
		if result.Cached > 0 {
			if d.each = results.Duration(stage) / time.Duration(result.Cached); d.basis != declaredQuick || d.each > cheapTask {
				d.basis = ownRecords
			}
		}
		demands = append(demands, d)
	}
	return demands, nil
}

// estimate is for a stage with no result yet. Other records of its use may
// come from a far smaller trial, or from another program.
func estimate(stage *plan.Stage, recorded map[string]time.Duration) (time.Duration, basis) {
	mean, known := recorded[stage.Use]
	switch entry := stage.Entry; {
	case entry.Quick && mean <= cheapTask:
		return max(mean, quickTask), declaredQuick
	case stage.Resources.Time > 0:
		return stage.Resources.Time / 2, statedTime
	case entry.CollectsAll && mean <= cheapTask:
		return figureTask, declaredQuick
	case known && !entry.External:
		return mean, otherRecords
	}
	return unknownTask, guess
}

func meanDurations(cache *store.Store) map[string]time.Duration {
	means, counts := map[string]time.Duration{}, map[string]time.Duration{}
	for record := range cache.Records() {
		counts[record.Use]++
		means[record.Use] += (record.Duration - means[record.Use]) / counts[record.Use]
	}
	return means
}

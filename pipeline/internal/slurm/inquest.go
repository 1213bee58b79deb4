package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quench/quench/pipeline/internal/plan"
	"github.com/quench/quench/pipeline/internal/run"
	"github.com/quench/quench/pipeline/internal/workspace"
	"github.com/quench/quench/registry"
)

// lateFor is how long after a job's end its results may appear on another
// host. NFS clients cache a folder's listing for up to a minute by default.
const lateFor = 70 * time.Second

var errLate = errors.New("a result of an earlier job is not visible yet")

// inquest says why a task that another job was to compute has no result.
type inquest struct {
	*Submission
	assigned *assignment
	ctx      context.Context
	// retry abandons the walk over the plan, for one that sees more of the cache.
	retry context.CancelCauseFunc
	// partial says that this walk leaves journals unread.
	partial bool
	started time.Time

	mu     sync.Mutex
	polled bool
	// reports has those of the jobs that a failure has been traced to.
	reports map[int]*report
}

// withInquest calls walk with a function for [run.Options.Absent]. It calls it
// again for as long as a result may only be late. Only the first walk may be partial.
func (s *Submission) withInquest(ctx context.Context, assigned *assignment, partial bool, walk func(context.Context, *inquest) error) error {
	for started := time.Now(); ; partial = false {
		attempt, retry := context.WithCancelCause(ctx)
		q := &inquest{Submission: s, assigned: assigned, ctx: attempt, retry: retry, partial: partial, started: started, reports: map[int]*report{}}
		err := walk(attempt, q)
		if retry(nil); !errors.Is(err, errLate) {
			return err
		}
		if err := sleep(ctx, pollInterval(time.Since(started))); err != nil {
			return err
		}
	}
}

func (q *inquest) absent(task plan.Task) (registry.Notes, error) {
	job := q.assigned.owner(task)
	if job == noJob {
		if !q.includes(task.Stage) {
			return registry.Notes{}, nil
		}
		return registry.Notes{}, errors.New("its result has left the cache since the run was submitted; run the study again")
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	r, told := q.reports[job]
	if !told {
		r = q.report(job)
		q.reports[job] = r
	}
	stage := r.Stages[task.Stage.Name]
	vouched := r.ended() && stage.Left == 0 && stage.Failed == 0
	if !q.polled && (!vouched || !q.partial) {
		// Without an answer, the job is described as one that Slurm has forgotten.
		_, _ = q.poll(q.ctx)
		q.polled = true
	}
	unreported := !r.ended() && q.queue[q.jobID(job)].state == "COMPLETED"
	recent := unreported || vouched && time.Since(r.Ended) < lateFor
	if vouched && q.partial || recent && time.Since(q.started) < lateFor {
		q.retry(errLate)
		return registry.Notes{}, errLate
	}
	failed, listed := stage.Failures[task.Index]
	cause := failed.Error
	switch {
	case listed:
	case vouched:
		cause = "its job computed it, but the result is not in the cache; run the study again"
	case r.Problem != "" && r.Summary == nil:
		cause = r.Problem
	case r.ended():
		cause = "its job could not compute it"
	default:
		cause = "its job ended before the task did"
	}
	if told {
		return failed.Notes, fmt.Errorf("%s\n%s", cause, q.describe(job))
	}
	return failed.Notes, fmt.Errorf("%s\n%s; %s", cause, q.describe(job), q.logEnding(job))
}

func (s *Submission) includes(stage *plan.Stage) bool {
	return slices.ContainsFunc(s.Stages, func(chosen StageSize) bool { return chosen.Name == stage.Name })
}

// conclude counts what the jobs did and writes the outputs. It computes only the tasks that options.Compute allows.
func (s *Submission) conclude(ctx context.Context, w *workspace.Workspace, assigned *assignment, options run.Options) (summary *workspace.Summary, err error) {
	stages, err := s.stagesIn(w)
	if err != nil {
		return nil, err
	}
	if s.sharesOut(w) && s.has(overtakenMark) {
		w.Out = s.Outputs()
	}
	options.Since = s.Submitted
	err = s.withInquest(ctx, assigned, false, func(ctx context.Context, q *inquest) (err error) {
		options.Absent = q.absent
		summary, err = w.Run(ctx, stages, options)
		return err
	})
	return summary, err
}

// Conclude is [workspace.Workspace.Run] for a submission whose jobs have ended. It computes nothing.
func (s *Submission) Conclude(ctx context.Context, w *workspace.Workspace, options run.Options) (*workspace.Summary, error) {
	assigned, err := s.assign(w.Plan)
	if err != nil {
		return nil, err
	}
	options.Compute = func(plan.Task) bool { return false }
	return s.conclude(ctx, w, assigned, options)
}

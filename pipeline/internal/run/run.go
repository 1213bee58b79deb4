// Package run walks a plan's tasks: it finds each in the store or computes it,
// depth first and within a budget of cores and memory.
package run

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/quench/quench/pipeline/internal/plan"
	"github.com/quench/quench/pipeline/internal/store"
	"github.com/quench/quench/registry"
)

// State is what became of a task.
type State uint8

// The states of a task.
const (
	// Pending tasks were not wanted, or the run was interrupted before their end.
	Pending State = iota
	Ran
	Cached
	Failed
	// Blocked tasks read one that failed or was blocked.
	Blocked
	// Stale tasks have no result, and this run was not to compute them or an input.
	Stale
	// Running is only reported in events.
	Running
)

// Done reports whether the task has a result.
func (s State) Done() bool { return s == Ran || s == Cached }

func (s State) String() string {
	return [...]string{"pending", "ran", "cached", "failed", "blocked", "stale", "running"}[s]
}

// Options says what a run does, and with what.
type Options struct {
	// Wanted are the tasks to resolve, along with all that they read. Nil is every task.
	Wanted iter.Seq[plan.Task]
	// Compute says which tasks may be computed. With nil none is, and the store is only read.
	Compute func(plan.Task) bool
	// Absent may turn a task that would be Stale into a failure, with this cause
	// and what the task said before it.
	Absent func(plan.Task) (registry.Notes, error)
	// Since, if set, counts the results that others made after it as run, not cached.
	Since time.Time
	// Scrutiny says how stored results are examined.
	Scrutiny Scrutiny

	// Jobs is the number of cores, and Memory the bytes that tasks may hold. Zero is the machine's.
	Jobs   int
	Memory int64
	// AtOnce is the most tasks that run together. Zero is one for each core.
	AtOnce int
	// MoreMemory tells the user how to raise Memory, if not with --memory.
	MoreMemory string
	// RefreshEvery spaces the looks at what other runs have stored. With zero, one precedes each task.
	RefreshEvery time.Duration
	// CheckpointEvery is DefaultCheckpointEvery if zero.
	CheckpointEvery time.Duration
	// CheckpointRequests asks every running task for a checkpoint each time that it grows.
	CheckpointRequests *atomic.Int64

	Log zerolog.Logger
	// Observe gets one event at a time, and must return quickly.
	Observe func(Event)
}

// Event says that a task is running, with a fraction done, or has ended.
type Event struct {
	Task     plan.Task
	State    State
	Fraction float64
}

// DefaultCheckpointEvery bounds the work that a kill loses.
const DefaultCheckpointEvery = time.Minute

// cancelGrace is how long a cancelled run waits for tasks that are not saving a checkpoint.
const cancelGrace = 3 * time.Second

// runner is one walk over a plan.
type runner struct {
	*Results
	options Options
	cores   corePool
	abort   context.CancelCauseFunc
	// saving counts the tasks that may be writing a checkpoint.
	saving    atomic.Int64
	refreshed atomic.Pointer[time.Time]

	queue
	observing   sync.Mutex
	toldWaiting sync.Map
}

// Run resolves the wanted tasks. A task's failure is in the results; the error
// is for a cancelled run or a store that cannot be used, and the results then
// count what had ended.
func Run(ctx context.Context, p *plan.Plan, cache *store.Store, options Options) (*Results, error) {
	if options.Jobs <= 0 {
		options.Jobs = runtime.GOMAXPROCS(0)
	}
	if options.Memory <= 0 {
		options.Memory = DefaultMemory()
	}
	if options.CheckpointEvery <= 0 {
		options.CheckpointEvery = DefaultCheckpointEvery
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &runner{Results: newResults(p, cache, options), options: options, cores: make(corePool, options.Jobs), abort: abort}
	r.prepareQueue()
	defer context.AfterFunc(ctx, r.stop)()

	var workers sync.WaitGroup
	for range cmp.Or(options.AtOnce, options.Jobs) {
		workers.Go(func() { r.work(ctx) })
	}
	r.await(ctx, &workers)
	r.mu.Lock()
	r.stopped, r.returned = true, true
	r.mu.Unlock()
	r.memory.clear()
	return r.Results, context.Cause(ctx)
}

// await gives up on tasks that ignore a cancellation. Their results are dropped.
func (r *runner) await(ctx context.Context, workers *sync.WaitGroup) {
	finished := make(chan struct{})
	go func() {
		workers.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		return
	case <-ctx.Done():
	}
	for waiting := true; waiting; waiting = r.saving.Load() > 0 {
		select {
		case <-finished:
			return
		case <-time.After(cancelGrace):
		}
	}
}

func (r *runner) observe(event Event) {
	if r.options.Observe != nil {
		r.observing.Lock()
		defer r.observing.Unlock()
		r.options.Observe(event)
	}
}

// corePool holds a token for each busy core.
type corePool chan struct{}

func (p corePool) TryBorrow() bool {
	select {
	case p <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p corePool) Return() { <-p }

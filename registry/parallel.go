package registry

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Cores is a pool that tasks and their threads share.
type Cores interface {
	// TryBorrow takes a core if one is idle.
	TryBorrow() bool
	Return()
}

// Threads returns the most threads that [Task.Parallel] uses.
func (t *Task) Threads() int { return max(1, t.env.Threads) }

func (t *Task) borrowCore() bool { return t.env.Cores == nil || t.env.Cores.TryBorrow() }

func (t *Task) returnCore() {
	if t.env.Cores != nil {
		t.env.Cores.Return()
	}
}

// Parallel calls work for each item from 0 to items-1, on this thread and on
// any cores that are or fall idle. thread is below [Task.Threads], and indexes
// scratch space; which thread gets an item varies, so results must not depend
// on it. Once the task is cancelled, Parallel skips the remaining items and
// returns the context's error.
func (t *Task) Parallel(items int, work func(thread, item int)) error {
	t.spread(items, work, func() bool { return t.Err() != nil })
	return t.Err()
}

// Uninterrupted is [Task.Parallel] for one short step between checkpoints: it
// does every item, cancelled or not, so that the state is whole afterwards.
func (t *Task) Uninterrupted(items int, work func(thread, item int)) {
	t.spread(items, work, func() bool { return false })
}

func (t *Task) spread(items int, work func(thread, item int), stopped func() bool) {
	var (
		next    atomic.Int64
		helpers sync.WaitGroup
		failure atomic.Pointer[string]
	)
	take := func() (int, bool) {
		item := int(next.Add(1) - 1)
		return item, item < items && !stopped() && failure.Load() == nil
	}
	help := func(thread int) {
		defer t.returnCore()
		// A panic on this goroutine would end the process instead of the task.
		defer func() {
			if cause := recover(); cause != nil {
				failure.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		for item, ok := take(); ok; item, ok = take() {
			work(thread, item)
		}
	}
	// If this thread panics, the others must not outlive the task.
	defer func() {
		next.Store(int64(items))
		helpers.Wait()
	}()
	threads := 1
	for item, ok := take(); ok; item, ok = take() {
		for threads < min(t.Threads(), items-item) && t.borrowCore() {
			thread := threads
			helpers.Go(func() { help(thread) })
			threads++
		}
		work(0, item)
	}
	helpers.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// ReserveCores takes this task's share of the idle cores until the task ends,
// for work that Parallel cannot drive. It returns how many the task now has.
func (t *Task) ReserveCores() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.reserved+1 < t.env.Share && t.borrowCore() {
		t.reserved++
	}
	return t.reserved + 1
}

func (t *Task) releaseCores() {
	for ; t.reserved > 0; t.reserved-- {
		t.returnCore()
	}
}

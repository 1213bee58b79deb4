//go:build linux

package slurm_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/quench/quench/pipeline/internal/run"
)

// signalWorker waits for a task to be held, and signals the worker that runs it.
func (u *user) signalWorker(held string, signal syscall.Signal) {
	u.awaitFile(held)
	pid, err := strconv.Atoi(u.read(held))
	u.check(err)
	u.check(syscall.Kill(pid, signal))
}

// Slurm's shortest limit is a minute, and a slow walk takes 70 s. The three cases share that wait.
func TestClusterTimeLimit(t *testing.T) {
	start := func(site string, controls ...string) (*user, *process) {
		u := newUser(t, "home")
		u.write("quench-site.toml", site)
		for _, name := range controls {
			u.write(name, "")
		}
		return u, u.quench("run", "--slurm", "--json", "--set", `stage.walk.resources={time="1m"}`, "walks.toml")
	}
	patient, continued := start("", "slow-2")
	forgetful, futile := start("", "slow-2", "forget-2")
	strict, bounded := start("max_restarts = 0", "slow-2")

	forgetful.expect(futile, 1, "walk at i=2 failed: its job reached the time limit with no finished task and no checkpoint")
	strict.expect(bounded, 1, "walk at i=2 failed", "has used up its 0 restarts")
	patient.counts(patient.expect(continued, 0), run.Counts{Ran: 5})
	// The job is its array's last, whose plain ID would have requeued the others too.
	starts := strings.Fields(patient.read("starts-2"))
	if len(starts) != 2 || starts[1] == "0" || strings.Count(patient.logs(), ", start 2,") != 1 {
		t.Errorf("the long task started from the steps %q", starts)
	}
	patient.matchesLocalRun("walks")
}

// Slurm requeues a pre-empted job of the one partition itself, and cancels one of the other.
func TestClusterPreemption(t *testing.T) {
	for _, partition := range []string{"test", "scavenger"} {
		t.Run(partition, func(t *testing.T) {
			u := newUser(t, "home")
			u.write("quench-site.toml", "time = '2d'\npartition = "+strconv.Quote(partition))
			follower := u.quench("run", "--slurm", "--checkpoint-every", "100ms", "long.toml")
			u.awaitFile(".quench/checkpoints/*.state")
			u.slurm("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true")
			u.expect(follower, 0, "2 ran")
			u.contains(u.logs(), "DUE TO PREEMPTION", ", start 2,", "resuming from a checkpoint")
			u.matchesLocalRun("long")
		})
	}
}

func TestClusterLostNode(t *testing.T) {
	u := newUser(t, "home")
	u.write("hold-0", "")
	follower := u.quench("run", "--slurm", "--set", "sweep.i=[0]", "walks.toml")
	u.awaitFile("held-0")
	node := "NodeName=" + u.jobs("NodeList", "-t", "running")[0]
	u.slurm("scontrol", "update", node, "State=DOWN", "Reason=test")
	// This is refused if the node has already come back by itself.
	defer func() { u.start("scontrol", "update", node, "State=RESUME").wait() }()
	u.expect(follower, 0, "3 ran")
	if starts := u.read("starts-0"); starts != "0\n40\n" {
		t.Errorf("the task started from the steps %q", starts)
	}
}

func TestClusterBoundsRestartsThatSlurmMakes(t *testing.T) {
	u := newUser(t, "home")
	u.write("hold-0", "")
	u.write("quench-site.toml", "max_restarts = 0")
	follower := u.quench("run", "--slurm", "--set", "sweep.i=[0]", "walks.toml")
	u.signalWorker("held-0", syscall.SIGTERM)
	u.expect(follower, 1, "has used up its 0 restarts", "told to stop; going on in a later job")
}

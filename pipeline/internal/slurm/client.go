package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quench/quench/pipeline/internal/study"
)

// misleading are the variables that would filter what Slurm's commands show,
// change what sbatch does, or pass one job's identity on to another.
var misleading = regexp.MustCompile(`^(SQUEUE_|SCANCEL_|SINFO_|SLURM_(ARRAY_|RESTART_COUNT=|MEM_PER_|TIME_FORMAT=)|SBATCH_(ARRAY_INX|ERROR|WAIT|NO_REQUEUE|CLUSTERS)=)`)

// call runs one of Slurm's commands, and returns what it printed. Its error has the command's own words.
func call(ctx context.Context, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, name, args...)
	command.Env, command.Stderr, command.WaitDelay = slices.DeleteFunc(os.Environ(), misleading.MatchString), &stderr, time.Second
	output, err := command.Output()
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("Slurm's %s is not on the PATH; use a login node of the cluster", name) //nolint:staticcheck // A name.
	}
	return "", fmt.Errorf("%s failed (%w):\n%s", name, err, strings.TrimSpace(stderr.String()))
}

// rows splits the lines that have this many fields between bars.
func rows(output string, fields int) (table [][]string) {
	for line := range strings.Lines(output) {
		if row := strings.SplitN(strings.TrimSpace(line), "|", fields); len(row) == fields {
			table = append(table, row)
		}
	}
	return table
}

// queued is what squeue says of one job.
type queued struct {
	state, node, reason string
	// status is a wait status: exit status 1 is 256, and signal 9 is 9.
	status   int
	restarts int
	// limit is zero if there is none.
	left, limit time.Duration
	preempted   bool
}

// queueFormat gives no field a width, since squeue would cut it there.
const queueFormat = "--Format=JobArrayID:0|,State:0|,exit_code:0|,TimeLeft:0|,TimeLimit:0|,PreemptTime:0|,RestartCnt:0|,NodeList:0|,Reason:0"

// listJobs returns, by ID, the chosen jobs that Slurm still remembers.
func listJobs(ctx context.Context, filters ...string) (map[string]queued, error) {
	output, err := call(ctx, "squeue", append([]string{"--noheader", "--all", "--array", "--states=all", queueFormat}, filters...)...)
	return parseQueue(output), err
}

func parseQueue(output string) map[string]queued {
	jobs := map[string]queued{}
	for _, row := range rows(output, 9) {
		status, _ := strconv.Atoi(row[2])
		restarts, _ := strconv.Atoi(row[6])
		jobs[row[0]] = queued{
			state: row[1], status: status, left: parseClock(row[3]), limit: parseClock(row[4]),
			preempted: row[5] != "N/A", restarts: restarts, node: row[7], reason: row[8],
		}
	}
	return jobs
}

// parseClock reads [[days-]hours:]minutes:seconds. Words such as UNLIMITED give zero.
func parseClock(text string) time.Duration {
	if strings.Count(text, ":") == 1 {
		minutes, seconds, _ := strings.Cut(text, ":")
		text = minutes + "m" + seconds + "s"
	}
	duration, _ := study.ParseDuration(text)
	return duration
}

// endStates are the states that a job never leaves by itself.
var endStates = []string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"}

func (q queued) active() bool { return q.state != "" && !slices.Contains(endStates, q.state) }

func (q queued) String() string {
	const launchFailure, signalBits = 4021, 0x7f
	switch {
	case q.state == "":
		return "no longer listed by Slurm"
	case q.state == "OUT_OF_MEMORY":
		return q.state + "; raise resources.memory"
	case q.state != "FAILED" || q.status == 0:
		return q.state
	case q.status == launchFailure:
		return q.state + " at its launch"
	case q.status&signalBits != 0:
		return fmt.Sprintf("%s, killed by signal %d", q.state, q.status&signalBits)
	}
	return fmt.Sprintf("%s with exit status %d", q.state, q.status>>8)
}

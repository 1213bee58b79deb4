package slurm

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Limits is what a cluster allows.
type Limits struct {
	// ArraySize is the most jobs in one array; zero if arrays are disabled.
	ArraySize int
	// Room is how many more jobs the controller can hold.
	Room int
	// Partitions has the default one under "" too.
	Partitions map[string]Partition
}

// Partition is the size of one queue. Zero is unknown, or no limit.
type Partition struct {
	Cores, NodeCores int
	MaxTime          time.Duration
}

// DefaultLimits are those of a Slurm that is not configured otherwise.
func DefaultLimits() Limits { return Limits{ArraySize: 1001, Room: 10000} }

// jobsAllowed leaves half of the room to other users, if the run can do with the rest.
func (l Limits) jobsAllowed(least int) int { return min(l.Room, max(least, l.Room/2)) }

// partition takes a list such as "short,long" as the largest of its members.
func (l Limits) partition(names string) (largest Partition) {
	for i, name := range strings.Split(cmp.Or(names, os.Getenv("SBATCH_PARTITION")), ",") {
		p := l.Partitions[name]
		largest.Cores, largest.NodeCores = max(largest.Cores, p.Cores), max(largest.NodeCores, p.NodeCores)
		if i == 0 || p.MaxTime == 0 || largest.MaxTime > 0 && p.MaxTime > largest.MaxTime {
			largest.MaxTime = p.MaxTime
		}
	}
	return largest
}

// AskLimits queries the cluster.
func AskLimits(ctx context.Context) (Limits, error) {
	config, err := call(ctx, "scontrol", "show", "config")
	if err != nil {
		return Limits{}, err
	}
	jobs, err := call(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--format=%A")
	if err != nil {
		return Limits{}, err
	}
	partitions, err := call(ctx, "sinfo", "--noheader", "--all", "--exact", "--format=%P|%l|%C|%c")
	return parseLimits(config, strings.Count(jobs, "\n"), partitions), err
}

func parseLimits(config string, jobs int, partitions string) Limits {
	setting := func(name string, fallback int) int {
		if match := regexp.MustCompile(`\b` + name + ` *= *(\d+)`).FindStringSubmatch(config); match != nil {
			fallback, _ = strconv.Atoi(match[1])
		}
		return fallback
	}
	limits := DefaultLimits()
	limits.ArraySize = setting("MaxArraySize", limits.ArraySize)
	limits.ArraySize = min(limits.ArraySize, setting("max_array_tasks", limits.ArraySize))
	limits.Room = max(0, setting("MaxJobCount", limits.Room)-jobs)
	limits.Partitions = map[string]Partition{}
	// A partition has a row for each kind of node. Its cores are allocated/idle/other/total.
	for _, row := range rows(partitions, 4) {
		name, isDefault := strings.CutSuffix(row[0], "*")
		cores, _ := strconv.Atoi(row[2][strings.LastIndexByte(row[2], '/')+1:])
		nodeCores, _ := strconv.Atoi(row[3])
		p := limits.Partitions[name]
		p.Cores, p.NodeCores, p.MaxTime = p.Cores+cores, max(p.NodeCores, nodeCores), parseClock(row[1])
		if limits.Partitions[name] = p; isDefault {
			limits.Partitions[""] = p
		}
	}
	return limits
}

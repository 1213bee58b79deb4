package slurm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/quench/quench/pipeline/internal/study"
	"github.com/zeebo/blake3"
)

// A submission is a folder slurm/STUDY/TIME/ in the cache, with these entries.
const (
	manifestName   = "submission.json"
	scriptName     = "job.sh"
	logsFolder     = "logs"
	reportsFolder  = "reports"
	snapshotFolder = "snapshot"
	// releasedMark says that all jobs were submitted and let go, and cancelledMark that none may go on.
	releasedMark  = "released"
	cancelledMark = "cancelled"

	// These lie in the snapshot, beside the files that the study reads.
	programName = "quench"
	studyName   = "study.toml"
)

// Submission is one run of a study on the cluster.
type Submission struct {
	// Name is that of all its jobs, and of no others.
	Name string `json:"name"`
	User int    `json:"user"`
	// Study, Cache and Out are absolute paths.
	Study string   `json:"study"`
	Cache string   `json:"cache"`
	Out   string   `json:"out"`
	Set   []string `json:"set"`
	// Stages are those that the run is to bring up to date.
	Stages          []StageSize   `json:"stages"`
	Fingerprint     string        `json:"fingerprint"`
	Submitted       time.Time     `json:"submitted"`
	Site            study.Site    `json:"site"`
	CheckpointEvery time.Duration `json:"checkpoint_every_ns"`
	Layout

	dir string
	// queue is what Slurm last said of each job. It outlasts Slurm's own memory of an ended one.
	queue map[string]queued
	// endedReports no longer change.
	endedReports map[int]*report
}

// StageSize is the number of tasks of a stage.
type StageSize struct {
	Name  string `json:"name"`
	Tasks int    `json:"tasks"`
}

func (s *Submission) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// Logs is the folder of the jobs' logs.
func (s *Submission) Logs() string { return s.path(logsFolder) }

func (s *Submission) has(mark string) bool {
	_, err := os.Stat(s.path(mark))
	return err == nil
}

func (s *Submission) mark(mark string) error { return os.WriteFile(s.path(mark), nil, 0o666) }

func writeJSON[T any](path string, value *T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return maybe.WriteFile(path, text, 0o666)
}

func readJSON[T any](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// studyKey is the same however the path is spelt, and whether or not the file still exists.
func studyKey(path string) [32]byte {
	path, _ = filepath.Abs(path)
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(folder, filepath.Base(path))
	}
	return blake3.Sum256([]byte("submissions of " + path))
}

func studyFolder(cache, path string) string {
	key := studyKey(path)
	cache, _ = filepath.Abs(cache)
	return filepath.Join(cache, "slurm", fmt.Sprintf("%x", key[:8]))
}

func openSubmission(dir string) (*Submission, error) {
	s := &Submission{dir: dir}
	if err := readJSON(s.path(manifestName), s); err != nil {
		return nil, fmt.Errorf("cannot read the submission %s: %w", dir, err)
	}
	return s, nil
}

// Submissions lists those of a study, oldest first. It reads neither the study nor the cache's results.
func Submissions(cache, path string) (submissions []*Submission, err error) {
	folder := studyFolder(cache, path)
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		s, err := openSubmission(filepath.Join(folder, entry.Name()))
		if err == nil {
			submissions = append(submissions, s)
		} else if entry.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w\nend its jobs with scancel, and delete that folder", err)
		}
	}
	return submissions, nil
}

// filters choose the submission's jobs in squeue and scancel.
func (s *Submission) filters() []string {
	return []string{"--name=" + s.Name, "--user=" + strconv.Itoa(s.User)}
}

// poll asks Slurm about all jobs at once, and counts those that have not ended.
func (s *Submission) poll(ctx context.Context) (active int, err error) {
	now, err := listJobs(ctx, s.filters()...)
	if err != nil {
		return 0, err
	}
	for _, job := range now {
		if job.active() {
			active++
		}
	}
	for id, job := range s.queue {
		if _, listed := now[id]; !listed && !job.active() {
			now[id] = job
		}
	}
	s.queue = now
	return active, nil
}

// InFlight reports whether any job has yet to end.
func (s *Submission) InFlight(ctx context.Context) (bool, error) {
	if s.report(s.lastJob()).ended() {
		return false, nil
	}
	active, err := s.poll(ctx)
	return active > 0, err
}

// Cancel ends the jobs, and waits while they save their checkpoints.
func (s *Submission) Cancel(ctx context.Context) error {
	// The mark comes first, since the end of one job lets the next begin.
	if err := s.mark(cancelledMark); err != nil {
		return err
	}
	if err := s.withdraw(ctx); err != nil {
		return err
	}
	s.dropSnapshot()
	return nil
}

// dropSnapshot frees what only a job needs. On NFS, the file of a program that is running stays.
func (s *Submission) dropSnapshot() { _ = os.RemoveAll(s.path(snapshotFolder)) }

func (s *Submission) withdraw(ctx context.Context) error {
	const patience = 2 * time.Minute
	for started := time.Now(); ; {
		active, err := s.poll(ctx)
		if err != nil || active == 0 {
			return err
		}
		if time.Since(started) > patience {
			return fmt.Errorf("%d jobs are cancelled and have not ended yet; see squeue --name=%s", active, s.Name)
		}
		// A job can be requeued just as it is cancelled.
		if s.countStates()["COMPLETING"] < active {
			if _, err := call(ctx, "scancel", append(s.filters(), "--quiet")...); err != nil {
				return err
			}
		}
		if err := sleep(ctx, pollInterval(time.Since(started))); err != nil {
			return err
		}
	}
}

func (s *Submission) countStates() map[string]int {
	counts := map[string]int{}
	for _, job := range s.queue {
		counts[job.state]++
	}
	return counts
}

// pollInterval backs off as a wait goes on.
func pollInterval(waited time.Duration) time.Duration {
	return min(max(waited/5, time.Second), 30*time.Second)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}

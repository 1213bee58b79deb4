package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/quench/quench/pipeline/internal/plan"
	"github.com/quench/quench/pipeline/internal/store"
	"github.com/quench/quench/pipeline/internal/study"
	"github.com/quench/quench/pipeline/internal/workspace"
)

// keptSubmissions is how many that have ended stay, with their logs.
const keptSubmissions = 5

// Request is a run that is to go to the cluster.
type Request struct {
	Workspace       *workspace.Workspace
	Stages          []*plan.Stage
	Site            study.Site
	CheckpointEvery time.Duration
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func (r Request) draft() *Submission {
	w, now := r.Workspace, time.Now()
	unique := strings.ToLower(rand.Text()[:8])
	stem := unsafeInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(w.Path), ".toml"), "_")
	s := &Submission{
		Name: fmt.Sprintf("%.24s-%s", strings.TrimLeft(stem, "-"), unique), User: os.Getuid(), Set: w.Set, Site: r.Site,
		Fingerprint: w.Fingerprint(r.Stages), Submitted: now, CheckpointEvery: r.CheckpointEvery,
		dir: filepath.Join(studyFolder(w.Cache, w.Path), now.UTC().Format("20060102-150405.000-")+unique),
	}
	s.Study, _ = filepath.Abs(w.Path)
	s.Cache, _ = filepath.Abs(w.Cache)
	s.Out, _ = filepath.Abs(w.Out)
	for _, stage := range r.Stages {
		s.Stages = append(s.Stages, StageSize{stage.Name, stage.Tasks})
	}
	return s
}

func (s *Submission) layOut(demands []*demand, limits Limits) error {
	if !allowsArrays(s.dir) {
		limits.ArraySize = 0
	}
	layout, err := pack(demands, s.Site, limits)
	if err != nil {
		return workspace.Usagef("%w", err)
	}
	s.Layout = *layout
	return nil
}

// Preview returns what [Request.Submit] would submit, with made-up IDs, and writes nothing.
// It has no jobs if nothing is out of date.
func (r Request) Preview(ctx context.Context, limits Limits) (*Submission, error) {
	s := r.draft()
	demands, err := survey(ctx, r.Workspace, r.Stages)
	if err != nil || len(demands) == 0 {
		return s, err
	}
	err = s.layOut(demands, limits)
	for i := range s.Arrays {
		s.Arrays[i].ID = fmt.Sprintf("ID%d", i+1)
	}
	return s, err
}

// Submit submits what is out of date, or returns the submission in flight that
// already does so. It returns nil if there is nothing to compute.
func (r Request) Submit(ctx context.Context) (s *Submission, attached bool, err error) {
	w := r.Workspace
	cache, err := w.Store()
	if err == nil {
		err = cache.EnableWriting()
	}
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, cache.Close()) }()
	release, err := r.takeTurn(ctx, cache)
	if err != nil {
		return nil, false, err
	}
	defer release()

	s = r.draft()
	if earlier, err := s.findInFlight(ctx); earlier != nil || err != nil {
		return earlier, true, err
	}
	demands, err := survey(ctx, w, r.Stages)
	if err != nil || len(demands) == 0 {
		return nil, false, err
	}
	limits, err := AskLimits(ctx)
	if err != nil {
		return nil, false, workspace.Usagef("%w", err)
	}
	if err := s.layOut(demands, limits); err != nil {
		return nil, false, err
	}
	if err := r.launch(ctx, s, demands, limits); err != nil {
		return nil, false, errors.Join(err, s.discard(context.WithoutCancel(ctx)))
	}
	return s, false, nil
}

// takeTurn keeps two commands from submitting one study at the same moment.
func (r Request) takeTurn(ctx context.Context, cache *store.Store) (release func(), err error) {
	for told := false; ; told = true {
		release, rival := cache.Claim(studyKey(r.Workspace.Path))
		if release != nil {
			return release, nil
		}
		if !told {
			r.Workspace.Log.Info().Msgf("waiting for %s, which is submitting this study", rival.Describe())
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// findInFlight returns the submission that already does the work of this one.
// On its way it clears what a killed command left, and the oldest that have ended.
func (s *Submission) findInFlight(ctx context.Context) (*Submission, error) {
	all, err := Submissions(s.Cache, s.Study)
	if err != nil {
		return nil, err
	}
	var twin, rival *Submission
	ended := 0
	for _, earlier := range slices.Backward(all) {
		inFlight, err := earlier.InFlight(ctx)
		switch {
		case err != nil:
		case !earlier.has(releasedMark):
			err = earlier.discard(ctx)
		case inFlight && earlier.has(cancelledMark):
			err = earlier.Cancel(ctx)
		case inFlight && earlier.Fingerprint == s.Fingerprint:
			twin = earlier
		case inFlight && earlier.Outputs() == s.Out:
			rival = earlier
		case !inFlight:
			earlier.dropSnapshot()
			if ended++; ended >= keptSubmissions {
				_ = os.RemoveAll(earlier.dir)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if rival != nil {
		return nil, workspace.Usagef("another version of this study, or other stages of it, have been on the cluster since %s and will write to %s;\n"+
			"wait for that run, end it with \"quench cancel\" (finished work is kept), or give this one another --out",
			rival.Submitted.Local().Format(time.DateTime), rival.Out)
	}
	if twin != nil && twin.Out == s.Out {
		// The study is back at the version that was submitted.
		_ = os.Remove(twin.path(overtakenMark))
	}
	return twin, nil
}

// discard takes back a submission that was not completed. If its jobs cannot
// be cancelled the folder stays, and the next command tries again.
func (s *Submission) discard(ctx context.Context) error {
	if s.has(manifestName) {
		if err := s.Cancel(ctx); err != nil {
			return fmt.Errorf("some jobs may still be held; \"quench cancel\" ends them: %w", err)
		}
	}
	return os.RemoveAll(s.dir)
}

// tooManyJobs matches the names of Slurm's limits on the queued jobs of a user, an account or a QOS.
var tooManyJobs = regexp.MustCompile(`(Max|Grp)SubmitJob`)

// launch submits every job held, and only then lets them go, so that a refusal leaves nothing running.
func (r Request) launch(ctx context.Context, s *Submission, demands []*demand, limits Limits) error {
	if err := s.saveSnapshot(r.Workspace); err != nil {
		return fmt.Errorf("cannot save the snapshot for the jobs: %w", err)
	}
	for refusal := s.submitHeld(ctx); refusal != nil; refusal = s.submitHeld(ctx) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !tooManyJobs.MatchString(refusal.Error()) || len(s.Jobs) == len(s.Groups) {
			return workspace.Usagef("nothing was started, since %w", refusal)
		}
		s.Site.MaxJobs = max(len(s.Jobs)/2, len(s.Groups))
		r.Workspace.Log.Warn().Msgf("%d jobs are more than you may queue, so trying %d; max_jobs in the site file saves this step", len(s.Jobs), s.Site.MaxJobs)
		if err := errors.Join(s.withdraw(ctx), s.layOut(demands, limits)); err != nil {
			return err
		}
	}
	// The run stays open, so that gc spares what the jobs store until a later one is complete.
	_, err := r.Workspace.Begin(r.Stages)
	if err = errors.Join(err, writeJSON(s.path(manifestName), s)); err != nil {
		return err
	}
	var ids []string
	for _, array := range s.Arrays {
		ids = append(ids, array.ID)
	}
	if _, err := call(ctx, "scontrol", "release", strings.Join(ids, ",")); err != nil {
		return err
	}
	return s.mark(releasedMark)
}

// acceptedJob matches the line of sbatch --parsable among what a site's wrapper prints.
var acceptedJob = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (s *Submission) submitHeld(ctx context.Context) error {
	for i, array := range s.Arrays {
		output, err := call(ctx, "sbatch", s.SbatchArguments(array)...)
		if err != nil {
			return err
		}
		match := acceptedJob.FindStringSubmatch(output)
		if match == nil {
			return fmt.Errorf("sbatch printed no job ID:\n%s", output)
		}
		s.Arrays[i].ID = match[1]
	}
	return nil
}

func (s *Submission) saveSnapshot(w *workspace.Workspace) error {
	for _, folder := range []string{snapshotFolder, logsFolder, reportsFolder} {
		if err := os.MkdirAll(s.path(folder), 0o777); err != nil {
			return err
		}
	}
	// The manifest comes first, so that a later command finds whatever a kill leaves.
	if err := writeJSON(s.path(manifestName), s); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(s.path(scriptName), []byte(s.script()), 0o777),
		os.WriteFile(s.path(snapshotFolder, studyName), w.Source, 0o666),
		w.Plan.Files.Snapshot(s.path(snapshotFolder)),
		copyProgram(s.path(snapshotFolder, programName)),
	)
}

// copyProgram copies the very program that is running, even if its file has been rebuilt since.
func copyProgram(to string) error {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer program.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, program)
	return errors.Join(err, file.Close())
}

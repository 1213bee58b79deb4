package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// roots is what the recorded runs still need.
type roots struct {
	needed map[Key]bool
	// codes are those of runs that never listed their keys: they are under way, or were killed.
	codes map[[2]string]bool
	// lastUsed has the keys of superseded runs.
	lastUsed map[Key]time.Time

	studies    []string
	superseded []*Run
	// oldestOpen is the start of the first run without keys.
	oldestOpen time.Time
}

// findRoots keeps, for each study and set of --set values, its last complete run and all since.
func (s *Store) findRoots(options GCOptions) (*roots, error) {
	now := time.Now()
	runs, err := s.Runs()
	if err != nil {
		return nil, fmt.Errorf("%w\nit is not known what that run needs: delete the file, run its study again, and then gc", err)
	}
	r := &roots{needed: map[Key]bool{}, codes: map[[2]string]bool{}, lastUsed: map[Key]time.Time{}, oldestOpen: now}
	for _, name := range options.Forget {
		if !slices.ContainsFunc(runs, func(run *Run) bool { return run.Study == s.StudyName(name) }) {
			return nil, fmt.Errorf("the cache knows no study %s", name)
		}
	}
	for i, run := range runs {
		keys, ended := s.keysOf(run)
		working := run.Keys == "" && s.active(run.Owner, run.beat)
		if !working && s.isSuperseded(run, runs[i+1:], options) {
			r.superseded = append(r.superseded, run)
			for _, key := range keys {
				r.lastUsed[key] = run.beat
			}
			continue
		}
		if !slices.Contains(r.studies, run.Study) {
			r.studies = append(r.studies, run.Study)
		}
		for _, key := range keys {
			r.needed[key] = true
		}
		if !ended {
			for _, stage := range run.Stages {
				r.codes[[2]string{stage.Use, stage.Code}] = true
			}
			// The margin allows for a file server's clock.
			if started := run.Started.Add(-heartbeatLapse); started.Before(r.oldestOpen) {
				r.oldestOpen = started
			}
		}
	}
	return r, nil
}

func (s *Store) isSuperseded(run *Run, later []*Run, options GCOptions) bool {
	if slices.ContainsFunc(later, func(other *Run) bool { return other.Complete && other.sameStudy(run) }) ||
		slices.ContainsFunc(options.Forget, func(name string) bool { return s.StudyName(name) == run.Study }) {
		return true
	}
	// A study that is not where it was may have been renamed, or lie on another host.
	path := filepath.FromSlash(run.Study)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.dir), path)
	}
	_, err := os.Stat(path)
	return options.OlderThan > 0 && time.Since(run.beat) > options.OlderThan && (err != nil || len(run.Set) > 0)
}

func (r *roots) needs(record *Record) bool {
	return r.needed[record.Key] || r.codes[[2]string{record.Use, record.Code}]
}

func (r *roots) used(record *Record) time.Time {
	if used := r.lastUsed[record.Key]; used.After(record.Made) {
		return used
	}
	return record.Made
}

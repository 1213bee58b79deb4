package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/quench/quench/pipeline/internal/plan"
	"github.com/quench/quench/pipeline/internal/run"
	"github.com/quench/quench/pipeline/internal/store"
)

// Acceptance counts the tasks of one stage after [Workspace.Accept].
type Acceptance struct {
	Stage string `json:"stage"`
	// Accepted now count as results of the present code, Current did already, and Remaining have to run.
	Accepted  int `json:"accepted"`
	Current   int `json:"current"`
	Remaining int `json:"remaining"`
}

// Accept lets results of the named stages' earlier code stand for the present
// code. An external program's code is its files and its version.
func (w *Workspace) Accept(ctx context.Context, names []string) (acceptances []Acceptance, err error) {
	stages, err := w.named(names)
	if err != nil {
		return nil, err
	}
	results, err := w.Look(ctx, run.Options{})
	if err != nil {
		return nil, err
	}
	runs, _ := w.store.Runs()
	defer func() { err = joinDistinct(err, w.store.Close()) }()
	record, err := w.Begin(stages)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.store.EndRun(record, results.Keys(), false)) }()
	for _, stage := range w.Plan.Stages {
		if !slices.Contains(stages, stage) {
			continue
		}
		before := results.Stages[stage.ID].Cached
		if err := w.acceptLatest(ctx, results, stage, runs); err != nil {
			return acceptances, err
		}
		again, err := w.Look(ctx, run.Options{})
		if err != nil {
			return acceptances, err
		}
		after := again.Stages[stage.ID].Cached
		results, acceptances = again, append(acceptances, Acceptance{Stage: stage.Name, Accepted: after - before, Current: before, Remaining: stage.Tasks - after})
		if after == before && after < stage.Tasks {
			return acceptances, nothingToAccept(results, stage)
		}
	}
	return acceptances, nil
}

func nothingToAccept(results *run.Results, stage *plan.Stage) error {
	for _, from := range results.Plan.WithAncestors(stage.Upstream) {
		if !results.Stages[from.ID].Complete() {
			return fmt.Errorf("%s reads %s, which is out of date; accept or run that first", stage.Name, from.Name)
		}
	}
	return fmt.Errorf("the cache has no result of %s that differs only in its code; \"quench plan\" says what else changed", stage.Name)
}

// acceptLatest takes results from one version only, the latest that has any.
// An older one may have been replaced for being wrong.
func (w *Workspace) acceptLatest(ctx context.Context, results *run.Results, stage *plan.Stage, runs []*store.Run) error {
	now := w.stateOf(stage)
	for _, old := range w.earlierStates(runs, stage) {
		edits, from := editsTo(old, now, stage.Entry.External)
		if from == "" || old.Use != now.Use {
			continue
		}
		found := false
		for task := range stage.All() {
			if !results.HasInputs(task) {
				continue
			}
			recipe, err := results.Recipe(ctx, task)
			if err != nil {
				continue
			}
			key := results.Key(task, recipe, now.Code)
			for _, edit := range edits {
				recipe.JSON = bytes.ReplaceAll(recipe.JSON, edit.now, edit.old)
			}
			record, ok := w.store.Lookup(results.Key(task, recipe, old.Code))
			if found = found || ok; ok && results.Record(task) == nil {
				if err := w.store.Accept(record, key, now.Code, from); err != nil {
					return err
				}
			}
		}
		if found {
			break
		}
	}
	return nil
}

// edit turns a part of a task's parameters back into what it was.
type edit struct{ now, old []byte }

// editsTo also returns a hash that stands for the old version, or "" if it is the present one.
func editsTo(old, now store.StageState, external bool) (edits []edit, from string) {
	if external {
		for _, command := range keysOf(old.Probes, now.Probes) {
			if was, is := old.Probes[command], now.Probes[command]; was != is && was != "" && is != "" {
				edits, from = append(edits, edit{[]byte(":" + is), []byte(":" + was)}), old.Code
			}
		}
		for _, name := range keysOf(old.Files, now.Files) {
			if was, is := old.Files[name], now.Files[name]; was != is && was != "" && is != "" {
				quoted, _ := json.Marshal(name)
				edits, from = append(edits, edit{fmt.Appendf(nil, `%s:"%s`, quoted, is), fmt.Appendf(nil, `%s:"%s`, quoted, was)}), was
			}
		}
	}
	if old.Code != now.Code {
		from = old.Code
	}
	return edits, from
}

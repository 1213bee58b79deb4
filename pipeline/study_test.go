package pipeline_test

import (
	"context"
	"errors"
	"testing"

	"github.com/quench/quench/pipeline"
	"github.com/quench/quench/registry"
)

func TestCancelledRunKeepsWhatEnded(t *testing.T) {
	study, cleanUp := load("sweep.x={ count = 1000 }")
	defer cleanUp()
	ctx, cancel := context.WithCancel(t.Context())
	first, err := study.Run(ctx, pipeline.RunOptions{Jobs: 1, Progress: func(pipeline.Event) { cancel() }})
	if !errors.Is(err, context.Canceled) || first.Ran == 0 || first.Ran == 1001 {
		t.Fatalf("got %+v, %v", first, err)
	}
	if _, err := pipeline.Read[*registry.Table](t.Context(), study, "mean"); err == nil {
		t.Error("read a result that was not computed")
	}
	second, err := study.Run(t.Context(), pipeline.RunOptions{})
	if err != nil || second.Cached != first.Ran || second.Ran != 1001-first.Ran {
		t.Errorf("got %+v, %v after %+v", second, err, first)
	}
	if _, err := pipeline.Read[*registry.Array](t.Context(), study, "mean"); err == nil {
		t.Error("read a table as an array")
	}
}

func TestFailedTaskIsAnError(t *testing.T) {
	study, cleanUp := load("stage.mean.by=nothing")
	defer cleanUp()
	summary, err := study.Run(t.Context(), pipeline.RunOptions{})
	if _, ok := errors.AsType[*registry.UnknownColumnError](err); !ok || summary.Stages["mean"].Failed != 1 || summary.Ran != 2 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

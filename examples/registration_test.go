//go:build unix

package examples_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/quench/quench/pipeline"
	"github.com/quench/quench/registry"
	"github.com/quench/quench/stages"
)

// impostor has the kind of another type.
type impostor struct{ registry.File }

func (*impostor) Kind() string { return "table" }

type one[A registry.Artifact] struct {
	Result A `output:"result" doc:"d"`
}

func idle[A registry.Artifact](*registry.Task, struct{}) (one[A], error) { return one[A]{}, nil }

func TestFaultyPluginsAreRefused(t *testing.T) {
	f := emptyFolder(t)
	f.write("study.toml", `stage.a.use = "my.model"`)
	spec, source := registry.Spec{Use: "my.model", Doc: "d"}, fstest.MapFS{"other.go": {Data: []byte("package other")}}
	sound := registry.Define(spec, idle[*registry.Table])
	renamed := sound
	renamed.Use = "sk.glauber"
	for want, plugin := range map[string]registry.Plugin{
		`"sk.glauber" is registered twice`:  {Stages: []registry.Stage{renamed}, Source: source},
		"set Plugin.Source":                 {Stages: []registry.Stage{sound}},
		"Source lacks registration_test.go": {Stages: []registry.Stage{sound}, Source: source},
		`kind "table" already names`:        {Stages: []registry.Stage{registry.Define(spec, idle[*impostor])}, Source: source},
	} {
		_, err := pipeline.Load(filepath.Join(f.path, "study.toml"), pipeline.Options{Plugins: []registry.Plugin{stages.Builtin(), plugin}, Cache: f.path + "/cache"})
		f.wantIn(fmt.Sprint(err), want)
	}
}

package catalog

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/quench/quench/registry"
)

type outputs struct {
	Table *registry.Table `output:"table" doc:"Nothing."`
}

func nothing(*registry.Task, struct{}) (outputs, error) { return outputs{}, nil }

func stageIn(function string) registry.Stage {
	stage := registry.Define(registry.Spec{Use: "a.b", Doc: "Does nothing."}, nothing)
	stage.Function, stage.File = function, "a.go"
	return stage
}

func TestCodeIdentity(t *testing.T) {
	base := map[string]string{
		"a/a.go":         "package a\nimport \"example.org/p/helper\"\nvar x = []int{1, helper.Y}\n",
		"a/a_amd64.s":    "RET",
		"a/data/font":    "one",
		"helper/h.go":    "package helper\nconst Y = 2\n",
		"unrelated/u.go": "package unrelated\n",
	}
	identity := func(name, text string) string {
		files, source := maps.Clone(base), fstest.MapFS{}
		files[name] = text
		for name, text := range files {
			source[name] = &fstest.MapFile{Data: []byte(text)}
		}
		stages, err := New(registry.Plugin{ImportPath: "example.org/p", Source: source, Stages: []registry.Stage{stageIn("example.org/p/a.Run")}})
		if err != nil {
			t.Fatal(err)
		}
		code, err := stages.Lookup("a.b").Code()
		if err != nil {
			t.Fatal(err)
		}
		return code
	}
	original := identity("a/a.go", base["a/a.go"])
	for _, c := range []struct {
		file, text string
		changes    bool
	}{
		{"a/a.go", "// Package a.\npackage a\r\n\r\nimport \"example.org/p/helper\"\nvar x = []int{\n\t1, // one\n\thelper.Y,\n}\n", false},
		{"a/a_test.go", "package a\nvar y = 1", false},
		{"a/testdata/case", "1", false},
		{"unrelated/u.go", "package unrelated\nvar z = 1", false},
		{"a/a.go", strings.Replace(base["a/a.go"], "1", "3", 1), true},
		{"a/a.go", strings.Replace(base["a/a.go"], "var", "//go:embed font\nvar", 1), true},
		{"a/a_amd64.s", "NOP", true},
		{"a/data/font", "two", true},
		{"a/b.go", "package a", true},
		{"helper/h.go", "package helper\nconst Y = 3\n", true},
	} {
		if changed := identity(c.file, c.text) != original; changed != c.changes {
			t.Errorf("%s as %q: changed is %t", c.file, c.text, changed)
		}
	}
}

func TestRegistrationRefusals(t *testing.T) {
	sound := registry.Plugin{Source: fstest.MapFS{}, Stages: []registry.Stage{stageIn("main.run")}}
	undocumented := registry.Plugin{Source: sound.Source, Stages: []registry.Stage{registry.Define(registry.Spec{Use: "a.c"}, nothing)}}
	for want, plugin := range map[string]registry.Plugin{"registered twice": sound, "undocumented": undocumented} {
		if _, err := New(sound, plugin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	stages, _ := New(sound)
	if _, err := stages.Lookup("a.b").Code(); err == nil || !strings.Contains(err.Error(), "lacks a.go") {
		t.Errorf("a stage without its source has an identity: %v", err)
	}
}

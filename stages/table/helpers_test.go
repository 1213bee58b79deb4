package table

import (
	"reflect"
	"strings"
	"testing"

	"github.com/quench/quench/registry"
)

func formula(t testing.TB, text string) registry.Formula {
	t.Helper()
	f, err := registry.ParseFormula(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// formulas parses "a = 1; b = 2 * a".
func formulas(t testing.TB, text string) map[string]registry.Formula {
	t.Helper()
	named := map[string]registry.Formula{}
	for definition := range strings.SplitSeq(text, "; ") {
		if name, source, ok := strings.Cut(definition, " = "); ok {
			named[name] = formula(t, source)
		}
	}
	return named
}

// parse reads a stored table, with | between its lines. "name:a" is a
// collected axis, and "name:t" holds text.
func parse(t testing.TB, text string) *registry.Table {
	t.Helper()
	if text == "" {
		return nil
	}
	var table registry.Table
	if err := table.Decode(strings.NewReader(strings.ReplaceAll(text, "|", "\n"))); err != nil {
		t.Fatal(err)
	}
	return &table
}

// outcome is what a stage should give: a table as parse reads it or part of an
// error, and part of a warning if there is one.
type outcome struct{ table, err, warning string }

func expect[P any](t *testing.T, stage registry.Stage, p P, want outcome) registry.Notes {
	t.Helper()
	var err error
	if validator, ok := any(p).(registry.Validator); ok {
		err = validator.Validate()
	}
	task := registry.NewTask(t.Context(), registry.Environment{})
	var outputs []registry.Artifact
	if err == nil {
		outputs, err = stage.Run(task, reflect.ValueOf(&p))
	}
	var encoded strings.Builder
	if err == nil {
		err = outputs[0].Encode(&encoded)
	}
	if (err != nil) != (want.err != "") || err != nil && !strings.Contains(err.Error(), want.err) {
		t.Errorf("got the error %v, want %+v", err, want)
	}
	if got := strings.ReplaceAll(strings.TrimSuffix(encoded.String(), "\n"), "\n", "|"); got != want.table {
		t.Errorf("got the table %s, want %+v", got, want)
	}
	if got := strings.Join(task.Notes().Warnings, "\n"); !strings.Contains(got, want.warning) || got != "" && want.warning == "" {
		t.Errorf("got the warnings %q, want %+v", got, want)
	}
	return task.Notes()
}

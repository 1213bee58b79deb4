package experiments_test

import (
	"math"
	"os"
	"testing"

	"github.com/quench/quench/pipeline"
	"github.com/quench/quench/registry"
	"github.com/quench/quench/stages"
)

func TestLangevinThresholds(t *testing.T) {
	if os.Getenv("QUENCH_SLOW") == "" {
		t.Skip("set QUENCH_SLOW=1")
	}
	fitted := func(path string, at ...string) float64 {
		study, err := pipeline.Load(path, pipeline.Options{Plugins: []registry.Plugin{stages.Builtin()}, Cache: t.TempDir(), Out: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		// The stage "agrees" holds every fit to 5% of the replica line.
		if _, err := study.Run(t.Context(), pipeline.RunOptions{Stages: []string{"agrees"}}); err != nil {
			t.Fatal(err)
		}
		table, err := pipeline.Read[*registry.Table](t.Context(), study, "fit", at...)
		if err != nil {
			t.Fatal(err)
		}
		return 1 / table.Columns[table.Index("critical")].Numbers[0]
	}
	for _, got := range []float64{fitted("testdata/studies/langevin-threshold.toml"), fitted("langevin-phase-diagram.toml", "deltap=1")} {
		if !(math.Abs(got-0.718) < 5e-4) {
			t.Errorf("the threshold at Delta_3 = 1 is %g, want 0.718", got)
		}
	}
}

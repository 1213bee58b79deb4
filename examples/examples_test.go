//go:build unix

// Package examples_test tries the examples and the tutorial with real binaries.
package examples_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var checkout, quench string

func TestMain(m *testing.M) {
	os.Unsetenv("QUENCH_CACHE")
	folder, err := os.MkdirTemp("", "quench-examples-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	if checkout, err = filepath.Abs(".."); err != nil {
		panic(err)
	}
	quench = filepath.Join(folder, "quench")
	if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", quench, checkout).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

func slow() bool { return os.Getenv("QUENCH_SLOW") == "1" }

// needPython skips the test unless python3 can import these modules.
func needPython(t *testing.T, modules string) {
	if exec.Command("python3", "-c", "import "+modules).Run() != nil {
		t.Skipf("this needs python3 on the PATH, with %s", modules)
	}
}

// folder is where a user works.
type folder struct {
	*testing.T
	path string
}

func emptyFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func copyOf(t *testing.T, example string) folder {
	f := emptyFolder(t)
	f.must(os.CopyFS(f.path, os.DirFS(example)))
	// Someone may have run the example where it lies.
	f.must(os.RemoveAll(filepath.Join(f.path, ".quench")))
	return f
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.path, name))
	f.must(err)
	return string(data)
}

func (f folder) write(name, text string) {
	f.Helper()
	f.must(os.WriteFile(filepath.Join(f.path, name), []byte(text), 0o666))
}

func (f folder) edit(name, from, to string) {
	f.Helper()
	if !strings.Contains(f.read(name), from) {
		f.Fatalf("%s lacks %q", name, from)
	}
	f.write(name, strings.Replace(f.read(name), from, to, 1))
}

func (f folder) command(words ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), words[0], words[1:]...)
	cmd.Dir = f.path
	return cmd
}

// exits runs a command that must end with this status.
func (f folder) exits(status int, words ...string) (stdout, stderr string) {
	f.Helper()
	var out, log bytes.Buffer
	cmd := f.command(words...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		f.Fatalf("%q: %v, want the status %d\n%s%s", words, err, status, &out, &log)
	}
	return out.String(), log.String()
}

// ran counts the tasks that ran, in the stages that had any.
type ran map[string]int

func (f folder) runs(want ran, words ...string) {
	f.Helper()
	stdout, _ := f.exits(0, append(words, "--json")...)
	var summary struct{ Stages map[string]struct{ Ran int } }
	f.must(json.Unmarshal([]byte(stdout), &summary))
	got := ran{}
	for name, counts := range summary.Stages {
		if counts.Ran > 0 {
			got[name] = counts.Ran
		}
	}
	if !maps.Equal(got, want) {
		f.Fatalf("%q ran %v, want %v", words, got, want)
	}
}

func (f folder) wantIn(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func (f folder) wantGone(name string) {
	f.Helper()
	if _, err := os.Stat(filepath.Join(f.path, name)); !errors.Is(err, os.ErrNotExist) {
		f.Errorf("%s should not exist", name)
	}
}

func TestIsingPlugin(t *testing.T) {
	f := copyOf(t, "ising")
	if lines := strings.Count(f.read("lattice/ising.go"), "\n"); lines >= 40 {
		t.Errorf("the stage has %d lines", lines)
	}
	f.exits(0, "go", "mod", "edit", "-replace", "github.com/quench/quench="+checkout)
	if output, err := f.command("go", "list", "-deps").CombinedOutput(); err != nil {
		t.Fatalf("run `go mod tidy` in examples/ising, to follow quench's own modules: %v\n%.500s", err, output)
	}
	rebuilt := func(want ran) {
		t.Helper()
		f.exits(0, "go", "build", "-ldflags=-s", "-o", "ising")
		f.runs(want, "./ising", "run", "onsager.toml", "--set", "stage.bath.sweeps=100")
	}
	everything := ran{"bath": 250, "measured": 25, "onsager": 1, "agreement": 1, "figure": 1}
	rebuilt(everything)
	// Onsager's integral at beta = 0.3 and 0.5, to the digits that quadrature confirms.
	f.wantIn(f.read("outputs/onsager/onsager.csv"), ",-0.70449907", ",-1.74556457")
	if !slow() {
		return
	}
	f.edit("lattice/ising.go", "// Ising is", "// A comment.\n\n// Ising is")
	f.edit("main.go", "func main() {", "func main() {\n\tprint()")
	rebuilt(ran{})
	f.edit("lattice/ising.go", "field / 2", "field * 0.5")
	rebuilt(ran{"bath": 250})

	f.edit("lattice/ising.go", "p.Beta*field", "1.1*p.Beta*field")
	f.exits(0, "go", "build", "-ldflags=-s", "-o", "ising")
	_, log := f.exits(1, "./ising", "run", "onsager.toml", "--set", "stage.bath.sweeps=100")
	f.wantIn(log, "the energy is Onsager's")
}

func TestPythonExample(t *testing.T) {
	needPython(t, "json")
	f := copyOf(t, "python")
	run := []string{quench, "run", "percolation.toml"}
	f.runs(ran{"lattice": 12, "threshold": 1, "duality": 1, "figure": 1}, run...)
	f.edit("percolation.py", "    rng = ", "    pass\n    rng = ")
	f.runs(ran{"lattice": 12}, run...)
	f.edit("percolation.py", "    pass\n", "")
	f.runs(ran{}, run...)
}

// block is a fenced block of the tutorial. name is the file to save it as, if any.
type block struct{ name, language, text string }

func tutorial(t *testing.T) (blocks []block) {
	fenced := regexp.MustCompile("(?s)(?:Save this as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")
	for _, match := range fenced.FindAllStringSubmatch(folder{t, checkout}.read("docs/plugins.md"), -1) {
		blocks = append(blocks, block{match[1], match[2], match[3]})
	}
	return blocks
}

func TestTutorialQuotesTheExamples(t *testing.T) {
	examples, page := folder{t, "."}, map[string]string{}
	for _, b := range tutorial(t) {
		page[b.name] = b.text
		if b.name == "" && b.language != "sh" {
			examples.wantIn(examples.read("python/percolation.py")+examples.read("python/percolation.toml"), b.text)
		}
	}
	for _, name := range []string{"main.go", "lattice/ising.go", "lattice/ising_test.go", "onsager.toml"} {
		if page[name] != examples.read("ising/"+name) {
			t.Errorf("docs/plugins.md and examples/ising differ in %s", name)
		}
	}
}

func TestTutorialWorksAsWritten(t *testing.T) {
	if !slow() {
		t.Skip("set QUENCH_SLOW=1: `go mod tidy` may download modules")
	}
	f := emptyFolder(t)
	f.must(os.Symlink(checkout, filepath.Join(f.path, "quench")))
	var script strings.Builder
	for _, b := range tutorial(t) {
		if b.name != "" {
			fmt.Fprintf(&script, "cat > %s <<'END'\n%sEND\n", b.name, b.text)
		} else if b.language == "sh" {
			script.WriteString(b.text)
		}
	}
	stdout, _ := f.exits(0, "sh", "-ec", script.String())
	f.wantIn(stdout, "The inverse temperature.", "278 ran", "ok  \texample.com/ising/lattice")
	f.wantIn(f.read("ising/outputs/onsager/figure.pdf")[:4], "%PDF")

	f.edit("ising/main.go", "{lattice.Ising}", "{lattice.Ising, lattice.Walk}")
	f.write("walk.toml", `
		stage.out = { use = "lattice.walk", steps = 10 }
		stage.on = { use = "lattice.walk", steps = 10, from = "@out", stream = "on" }`)
	f.exits(0, "go", "build", "-C", "ising")
	f.runs(ran{"out": 1, "on": 1}, "ising/ising", "run", "walk.toml")
	f.runs(ran{"on": 1}, "ising/ising", "run", "walk.toml", "--set", "stage.on.steps=20")
}

package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quench/quench/pipeline/internal/study"
)

func TestScriptKeepsPathsAsText(t *testing.T) {
	for _, name := range []string{"a b", `it's "so"`, "$(touch x) `touch x` $HOME", "a;b&c|d*", "two\n#SBATCH lines", `back\slash`, "β"} {
		s := &Submission{dir: filepath.Join(t.TempDir(), name)}
		if err := os.MkdirAll(s.path(snapshotFolder), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink("/bin/echo", s.path(snapshotFolder, programName)); err != nil {
			t.Fatal(err)
		}
		shell := exec.Command("/bin/sh", "-c", s.script(), "job.sh", "30")
		shell.Dir, shell.Env = t.TempDir(), []string{"SLURM_ARRAY_TASK_ID=4"}
		if output, err := shell.CombinedOutput(); err != nil || string(output) != WorkerCommand+" "+s.dir+" 34\n" {
			t.Errorf("in %q the script ran %q: %v", name, output, err)
		}
	}
}

func TestSbatchArguments(t *testing.T) {
	site, err := study.ParseSite("site.toml", []byte("\ufeff"+strings.ReplaceAll(`
account = "spin glass"
partition = "short"
cores = 8
time = "3h"
sbatch = ["--qos=low", "--mem-per-cpu=2G"]
`, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	r := request(t, t.TempDir(), `stage.A.resources={cores=4, memory="1500MB", time="90s", partition="fat"}`)
	r.Site = site
	s := preview(t, r, Limits{ArraySize: 10, Room: 1000, Partitions: map[string]Partition{"short": {MaxTime: time.Hour}}})
	s.Name, s.dir = "name", "/100%"
	const fixed = "--parsable --hold --requeue --job-name=name --nodes=1 --ntasks=1 --cpus-per-task=8 "
	const signals = " --kill-on-invalid-dep=yes --signal=B:USR1@120 --open-mode=append "
	for i, want := range map[int]string{
		1: "--qos=low " + fixed + "--array=0-9 --mem=2862M --time=2 --partition=fat --account=spin glass" + signals + "--output=/100%%/logs/10_%a.log /100%/job.sh 10",
		5: "--qos=low --mem-per-cpu=2G " + fixed + "--array=0-9 --time=60 --partition=short --account=spin glass --dependency=afterany:ID1:ID2:ID3:ID4:ID5" +
			signals + "--output=/100%%/logs/50_%a.log /100%/job.sh 50",
	} {
		if got := strings.Join(s.SbatchArguments(s.Arrays[i]), " "); got != want {
			t.Errorf("array %d:\n got %s\nwant %s", i, got, want)
		}
	}
}

func TestBadSiteFiles(t *testing.T) {
	for text, want := range map[string]string{
		`acount = "x"`:                    `site.toml:1: acount: unknown key "acount"; did you mean "account"?`,
		"\nmax_jobs = 0":                  "site.toml:2: max_jobs: must be an integer of at least 1",
		`pack = 10`:                       `must be a time such as "10m"`,
		`sbatch = ["--qos", "long"]`:      "one option in each item",
		`sbatch = "--qos long"`:           "one option in each item",
		`sbatch = "--qos=long --nice"`:    "one option in each item",
		`sbatch = ["-pgpu"]`:              "write -p as the key partition",
		`sbatch = ["--job-name=mine"]`:    "another --job-name",
		`sbatch = ["--clusters=another"]`: "another --clusters",
		`account = `:                      "not valid TOML",
	} {
		if _, err := study.ParseSite("site.toml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestReadsWhatSlurmPrints(t *testing.T) {
	limits := parseLimits("MaxArraySize            = 5001\nMaxJobCount             = 300\nSchedulerParameters     = bf_continue,max_array_tasks=500\n", 40,
		"short*|30:00|10/50/4/64|32\nshort*|30:00|0/128/0/128|128\nlong|7-00:00:00|0/8/0/8|8\nopen|infinite|0/2/0/2|2\n")
	short := Partition{Cores: 192, NodeCores: 128, MaxTime: 30 * time.Minute}
	want := Limits{500, 260, map[string]Partition{"": short, "short": short, "long": {8, 8, 7 * 24 * time.Hour}, "open": {2, 2, 0}}}
	if !reflect.DeepEqual(limits, want) {
		t.Errorf("got %+v", limits)
	}
	if a, b := limits.partition("short,long").MaxTime, limits.partition("open,long").MaxTime; a != 7*24*time.Hour || b != 0 {
		t.Errorf("lists of partitions allow %v and %v", a, b)
	}

	jobs := parseQueue("8_0|COMPLETING|0|29:57|1:30:00|2026-12-25T20:47:34|2|n1|None\n" +
		"9|FAILED|256|UNLIMITED|UNLIMITED|N/A|0|n2|NonZeroExitCode\n10|PENDING|0|INVALID|1:00|N/A|0||ReqNodeNotAvail, Reserved | soon\n")
	if got, want := jobs["8_0"], (queued{"COMPLETING", "n1", "None", 0, 2, 1797 * time.Second, 90 * time.Minute, true}); got != want || !got.active() {
		t.Errorf("got %#v", got)
	}
	if got := jobs["9"]; got.String() != "FAILED with exit status 1" || got.active() || got.limit != 0 {
		t.Errorf("got %#v", got)
	}
	if got := jobs["10"]; got.reason != "ReqNodeNotAvail, Reserved | soon" || got.left != 0 || jobs["11"].active() {
		t.Errorf("got %#v", got)
	}
}

func TestOnlyRestartsWithoutProgressCount(t *testing.T) {
	if stalled, moving := (&report{Restarts: 7, Done: 3, DoneBefore: 3}), (&report{Restarts: 7, Done: 4, DoneBefore: 3}); stalled.nextRestarts() != 8 || moving.nextRestarts() != 1 {
		t.Errorf("got %d and %d", stalled.nextRestarts(), moving.nextRestarts())
	}
}

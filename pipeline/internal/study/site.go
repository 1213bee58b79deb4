package study

import (
	"regexp"
	"strings"
	"time"
)

// Site is how one cluster is used. It is kept apart from studies, and enters no key.
type Site struct {
	// Resources are those of a job whose stages ask for nothing else.
	Resources
	Account string
	// Sbatch has further options, one word each.
	Sbatch []string
	// Pack is the duration up to which short tasks share a job.
	Pack time.Duration
	// MaxJobs bounds the jobs of a run, and MaxRestarts those of one job in a row without a finished task.
	MaxJobs, MaxRestarts int
}

// DefaultSite is what a site file overrides.
func DefaultSite() Site { return Site{Pack: 10 * time.Minute, MaxJobs: 1000, MaxRestarts: 20} }

// siteKeys stand for the options of sbatch that packing has to know of.
var siteKeys = map[string]string{
	"--partition": "partition", "-p": "partition", "--time": "time", "-t": "time",
	"--cpus-per-task": "cores", "-c": "cores", "--mem": "memory",
}

var (
	sbatchOption   = regexp.MustCompile(`^(?:(--[a-z][a-z-]*)(?:=.*)?|(-[A-Za-z])(?:\S.*)?)$`)
	reservedOption = regexp.MustCompile(`^(--(array|dependency|job-name|output|error|open-mode|chdir|hold|wait|wrap|signal|no-requeue|test-only|clusters?|nodes|ntasks|uid)|-[adJoeDHWMNn])$`)
)

// ParseSite reads a site file. Its error is a [Faults].
func ParseSite(name string, text []byte) (Site, error) {
	site := DefaultSite()
	var faults Faults
	root := parseTOML(name, text, &faults)
	if root == nil {
		return site, faults
	}
	site.Resources = parseResources(root, &faults, "account", "sbatch", "pack", "max_jobs", "max_restarts")
	site.Account = faults.text(root.Get("account"))
	if node := root.Get("pack"); node != nil {
		var ok bool
		site.Pack, ok = ParseDuration(node.Value.Text)
		faults.Expect(node, ok, `a time such as "10m", or "0s" for no packing`)
	}
	if node := root.Get("max_jobs"); node != nil {
		site.MaxJobs = int(faults.whole(node, 1))
	}
	if node := root.Get("max_restarts"); node != nil {
		site.MaxRestarts = int(faults.whole(node, 0))
	}
	for _, node := range root.Get("sbatch").Elements() {
		option := strings.TrimSpace(node.Value.Text)
		parts := sbatchOption.FindStringSubmatch(option)
		if !faults.Expect(node, node.IsText() && parts != nil && !strings.Contains(option, " -"), `a list with one option in each item, such as ["--qos=long", "--exclusive"]`) {
			continue
		}
		if flag := parts[1] + parts[2]; siteKeys[flag] != "" {
			faults.Add(node, "write %s as the key %s of this file", flag, siteKeys[flag])
		} else if reservedOption.MatchString(flag) {
			faults.Add(node, "quench cannot follow jobs that are submitted with another %s; remove it", flag)
		}
		site.Sbatch = append(site.Sbatch, option)
	}
	if len(faults) > 0 {
		return site, faults
	}
	return site, nil
}

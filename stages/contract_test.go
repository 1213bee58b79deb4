package stages

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

// Each stage's package knows its parameters, and so calls stagetest itself.
func TestEveryStageIsHandedToStagetest(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^(?:func|var) (\w+)`)
	for _, stage := range Builtin().Stages {
		prefix, _, _ := strings.Cut(stage.Use, ".")
		files, _ := fs.Glob(source, path.Join(prefix, "*.go"))
		name, tests := "", ""
		for _, file := range files {
			text, err := source.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			use := regexp.MustCompile(`Use:\s+"` + stage.Use + `"`).FindIndex(text)
			if strings.HasSuffix(file, "_test.go") {
				tests += string(text)
			} else if use != nil {
				above := declaration.FindAllSubmatch(text[:use[0]], -1)
				name = string(above[len(above)-1][1])
			}
		}
		if name == "" || !regexp.MustCompile(`stagetest\.Check\(\w+, `+name+`\b`).MatchString(tests) {
			t.Errorf("no test calls stagetest.Check(t, %s, ...) for %s", name, stage.Use)
		}
	}
}

package catalog

import (
	"encoding/hex"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/quench/quench/registry"
	"github.com/zeebo/blake3"
)

var registryPath = reflect.TypeFor[registry.Spec]().PkgPath()

// sources hashes the packages that plugins embed, each once.
type sources struct {
	plugins []registry.Plugin
	modules func() modules

	mu       sync.Mutex
	packages map[string]sourcePackage
}

type sourcePackage struct {
	hash    []byte
	imports []string
}

func newSources(plugins []registry.Plugin) *sources {
	return &sources{plugins: plugins, modules: sync.OnceValue(linkedModules), packages: map[string]sourcePackage{}}
}

// identity hashes a stage's package, the embedded packages that it imports,
// and the versions of the modules that those import.
func (s *sources) identity(stage registry.Stage, plugin registry.Plugin) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	walk := importWalk{sources: s, plugin: plugin, parts: map[string]string{}}
	if err := walk.start(stage); err != nil {
		return "", fmt.Errorf("the code of stage %q cannot be identified: %w", stage.Use, err)
	}
	hasher := blake3.New()
	fmt.Fprintln(hasher, "contract", registry.Version)
	for _, name := range slices.Sorted(maps.Keys(walk.parts)) {
		fmt.Fprintln(hasher, name, walk.parts[name])
	}
	return hex.EncodeToString(hasher.Sum(nil)[:16]), nil
}

type importWalk struct {
	*sources
	plugin registry.Plugin
	parts  map[string]string
	// folders are those of a plugin that is hashed whole.
	folders []string
}

func (w *importWalk) start(stage registry.Stage) error {
	home := packageOf(stage.Function)
	missing := fmt.Errorf("Plugin.Source lacks %s, which holds its function", path.Base(stage.File))
	if folder, ok := within(home, w.plugin.ImportPath); ok {
		if _, err := fs.Stat(w.plugin.Source, path.Join(folder, path.Base(stage.File))); err != nil {
			return missing
		}
		return w.visit(home)
	}
	found := false
	err := fs.WalkDir(w.plugin.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && isGoSource(name) {
			w.folders = append(w.folders, path.Dir(name))
			found = found || entry.Name() == path.Base(stage.File)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !found {
		return missing
	}
	slices.Sort(w.folders)
	w.folders = slices.Compact(w.folders)
	for _, folder := range w.folders {
		hashed, err := hashPackage(w.plugin.Source, folder)
		if err == nil {
			err = w.include("./"+folder, hashed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *importWalk) include(name string, source sourcePackage) error {
	w.parts[name] = hex.EncodeToString(source.hash)
	for _, imported := range source.imports {
		if err := w.visit(imported); err != nil {
			return err
		}
	}
	return nil
}

func (w *importWalk) visit(importPath string) (err error) {
	if _, seen := w.parts[importPath]; seen || importPath == registryPath || isEngine(importPath) {
		return nil
	}
	for _, plugin := range w.plugins {
		folder, ok := within(importPath, plugin.ImportPath)
		if !ok {
			continue
		}
		hashed, known := w.packages[importPath]
		if !known {
			if hashed, err = hashPackage(plugin.Source, folder); err != nil {
				return fmt.Errorf("it imports %s, which Plugin.Source lacks: %w", importPath, err)
			}
			w.packages[importPath] = hashed
		}
		return w.include(importPath, hashed)
	}
	embedded := slices.ContainsFunc(w.folders, func(folder string) bool { return strings.HasSuffix(importPath, "/"+folder) })
	if _, own := within(importPath, w.modules().main); own && embedded {
		return nil
	}
	module, version, err := w.modules().version(importPath)
	if module != "" {
		w.parts["module "+module] = version
	}
	return err
}

// isEngine recognises what a plugin's main function imports to start quench.
func isEngine(importPath string) bool {
	root := path.Dir(registryPath)
	return slices.Contains([]string{root + "/pipeline", root + "/stages", root + "/experiments"}, importPath)
}

// within returns the folder of a package under root, if it lies there.
func within(importPath, root string) (folder string, ok bool) {
	rest, ok := strings.CutPrefix(importPath+"/", root+"/")
	return path.Clean("./" + rest), ok && root != ""
}

// packageOf cuts a function's full name at the first dot after the last slash.
func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	folder, base := path.Split(function)
	name, _, _ := strings.Cut(base, ".")
	return folder + strings.ReplaceAll(name, "%2e", ".")
}

func isGoSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// hashPackage hashes the files of a folder, and of the folders in it that hold
// data for go:embed. Tests and their data stay out.
func hashPackage(source fs.FS, folder string) (sourcePackage, error) {
	hasher := blake3.New()
	var imports []string
	err := fs.WalkDir(source, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == folder:
			return err
		case entry.IsDir():
			if goFiles, _ := fs.Glob(source, name+"/*.go"); len(goFiles) > 0 || entry.Name() == "testdata" {
				return fs.SkipDir
			}
			return nil
		case strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, ".md"):
			return nil
		}
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		fmt.Fprintf(hasher, "file %q\n", strings.TrimPrefix(name, folder+"/"))
		if !isGoSource(name) {
			_, err := fmt.Fprintf(hasher, "%x\n", blake3.Sum256(text))
			return err
		}
		writeTokens(hasher, text)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports = append(imports, imported)
		}
		return nil
	})
	return sourcePackage{hash: hasher.Sum(nil), imports: imports}, err
}

// writeTokens leaves out what cannot change a program: layout, comments other
// than directives, and the separators that a line break before a bracket adds.
func writeTokens(w io.Writer, text []byte) {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
	var spelled []byte
	separator := ""
	for {
		_, kind, literal := tokens.Scan()
		switch {
		case kind == token.EOF:
			_, _ = w.Write(spelled)
			return
		case kind == token.COMMENT && !strings.HasPrefix(literal, "//go:"):
			continue
		case kind == token.SEMICOLON || kind == token.COMMA:
			spelled = append(spelled, separator...)
			separator = kind.String()
			continue
		case kind != token.RBRACE && kind != token.RPAREN:
			spelled = append(spelled, separator...)
		}
		separator = ""
		if literal == "" {
			literal = kind.String()
		}
		spelled = append(append(spelled, literal...), 0)
	}
}

// Asmgen writes quench's amd64 assembly with avo. It is a module of its own
// because avo is slow to compile, and its output is committed:
//
//	cd tools/asmgen && go generate
//
// To add a generator, add a file that calls [register] and has a go:generate
// line, as product.go does. A [vectors] value lets one function serve AVX2 and
// AVX-512 in both precisions.
package main

import (
	"log"
	"os"

	"github.com/mmcloughlin/avo/build"
)

var generators = map[string]func(){}

// register names a function that declares the contents of one assembly file.
//
//nolint:unparam // the result lets a declaration call it
func register(name string, generate func()) bool {
	generators[name] = generate
	return true
}

func main() {
	// avo parses the flags, and stops at the name.
	generate, ok := generators[os.Args[len(os.Args)-1]]
	if !ok {
		log.Fatal("usage: go run . -out FILE.s -stubs FILE.go -pkg PACKAGE GENERATOR")
	}
	generate()
	build.Generate()
}

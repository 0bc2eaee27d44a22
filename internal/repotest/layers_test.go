package repotest

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the directories of the repository, lowest first. Outside its
// tests, a package imports only from earlier rows and from its own directory.
var layers = [][]string{
	{"internal/coro", "internal/frames", "internal/phrase", "internal/pool", "internal/presize"},
	{"internal/fault", "internal/loop"},
	{"internal/scopectx", "internal/wait"},
	{"internal/sched"},
	{"internal/event", "internal/observe"},
	{"internal/queue"},
	{"internal/poll"},
	{"internal/memnet"},
	{"internal/sim"},
	{"."},
	{"inbox", "brewnet", "brewtest", "brewvet"},
	{"brewhttp", "brewkit"},
	{"cmd", "internal/cmd", "examples"},
	{"bench"},
	{"internal/testkit", "internal/repotest"}, // from here on: for tests alone
	{"internal/browsertest", "internal/fixture", "tests"},
}

// layerOf returns the row of a package and the directory listed there, or -1.
func layerOf(pkg string) (row int, dir string) {
	for row, dirs := range layers {
		for _, dir := range dirs {
			if within(pkg, dir) {
				return row, dir
			}
		}
	}
	return -1, ""
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, name := range productFiles(t) {
		row, dir := layerOf(path.Dir(name))
		if row < 0 {
			t.Errorf("%s is in no layer; add its package to the table", name)
			continue
		}
		for _, imported := range ownImports(t, name) {
			if importedRow, importedDir := layerOf(imported); importedRow >= row && importedDir != dir {
				t.Errorf("%s imports %s, which is not in a lower layer", name, imported)
			}
		}
	}
}

// Users copy the examples and brewkit, and cannot import what is internal.
func TestExamplesAndKitImportNothingInternal(t *testing.T) {
	for _, name := range productFiles(t) {
		for _, imported := range ownImports(t, name) {
			if (within(name, "examples") || within(name, "brewkit")) && within(imported, "internal") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

// productFiles lists the Go files of every platform, apart from tests.
func productFiles(t *testing.T) []string {
	return slices.DeleteFunc(filesEnding(t, ".go"), func(name string) bool {
		return isTestData(name) || strings.HasSuffix(name, "_test.go")
	})
}

// ownImports returns the directories of the repository that a file imports.
func ownImports(t *testing.T, name string) []string {
	file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
	check(t, err)
	var dirs []string
	for _, spec := range file.Imports {
		if imported := strings.Trim(spec.Path.Value, `"`); within(imported, modulePath) {
			dirs = append(dirs, path.Join(".", strings.TrimPrefix(imported, modulePath)))
		}
	}
	return dirs
}

package main

import (
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// With -v this prints the counts that docs/adopting.md quotes.
func TestBrewsVersionIsShorter(t *testing.T) {
	const example = "../../examples/backend"
	withBrew, without := linesOfCode(t, example), linesOfCode(t, ".")
	t.Logf("with brew %d, without %d, shared %d", withBrew, without, linesOfCode(t, example+"/bank"))
	if withBrew >= without {
		t.Error("brew's version is not the shorter")
	}
}

// linesOfCode counts the lines of a package, apart from tests, comments and blanks.
func linesOfCode(t *testing.T, dir string) (total int) {
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pkg.GoFiles {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		n := 0
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
				n++
			}
		}
		t.Logf("%s: %d", filepath.Join(dir, name), n)
		total += n
	}
	return total
}

package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The modules of these tests use a stand-in for brew. It imports nothing, so go vet need
// not go through the standard library again for each set of flags. The modules are in
// new directories, and so have nothing in go vet's cache.
const (
	brewSource = `package brew
type Fiber struct{}
type Event struct{}
func Never() Event { return Event{} }`

	cleanSource = `package lib`

	faultySource = `package lib
import "github.com/brew/brew"
func Wait(f *brew.Fiber) { brew.Never() }`

	importerSource = `package app
import _ "example.com/lib"`

	fault = ":3:28: unsynced: this Event is dropped"

	needsBrew = "require github.com/brew/brew v0.0.0\nreplace github.com/brew/brew => ../brew\n"
	needsLib  = needsBrew + "require example.com/lib v0.0.0\nreplace example.com/lib => "
)

func TestCommand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "brewvet.exe") // the suffix is for Windows
	if output, err := exec.Command("go", "build", "-o", tool, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	t.Run("flags", func(t *testing.T) { testFlags(t, tool) })
	t.Run("replaced module", func(t *testing.T) { testReplacedModule(t, tool) })
	t.Run("downloaded module", func(t *testing.T) { testDownloadedModule(t, tool) })
}

func testFlags(t *testing.T, tool string) {
	root := newRoot(t)
	clean := writeModule(t, root, "clean", "example.com/lib", cleanSource, needsBrew)
	lib := writeModule(t, root, "lib", "example.com/lib", faultySource, needsBrew)

	passes(t, clean, "", tool, ".")
	passes(t, clean, "earlycleanup", tool, "-h")
	fails(t, clean, "missing", tool, "./missing")
	fails(t, lib, fault, tool, ".")
	passes(t, lib, `"category": "unsynced"`, tool, "-json", ".")
	fails(t, lib, "+func Wait(f *brew.Fiber) { brew.Never().Sync(f) }", tool, "-fix", "-diff", ".")

	write(t, filepath.Join(clean, "lib_test.go"), faultySource)
	fails(t, clean, "lib_test.go"+fault, tool, ".")
	passes(t, clean, "", tool, "-test=false", ".")
}

// The faulty package is first seen as an import, which must not leave a pass in the cache.
func testReplacedModule(t *testing.T, tool string) {
	root := newRoot(t)
	lib := writeModule(t, root, "lib", "example.com/lib", faultySource, needsBrew)
	app := writeModule(t, root, "app", "example.com/app", importerSource, needsLib+"../lib")
	test := filepath.Join(lib, "lib_test.go")
	write(t, test, cleanSource)

	fails(t, app, fault, tool, ".")
	fails(t, app, fault, tool, ".", "example.com/lib") // checked with its tests and without
	passes(t, app, "", tool, "-fix", "-diff", ".")
	if err := os.Remove(test); err != nil {
		t.Fatal(err)
	}
	fails(t, lib, fault, tool, ".")
	fails(t, lib, fault, "go", "vet", "-vettool="+tool, ".")
	fails(t, lib, "Sync(f)", tool, "-fix", "-diff", ".")
}

// A download is reported only when it is named, whatever was checked before.
func testDownloadedModule(t *testing.T, tool string) {
	const dir = "lib@v1.0.0" // as in the module cache
	root := newRoot(t)
	writeModule(t, root, dir, "example.com/lib", faultySource, needsBrew)
	app := writeModule(t, root, "app", "example.com/app", importerSource, needsLib+"../"+dir)

	passes(t, app, "", tool, ".")
	fails(t, app, fault, tool, "example.com/lib")
	passes(t, app, "", tool, ".")
}

func passes(t *testing.T, dir, want string, command ...string) {
	t.Helper()
	if err := run(t, dir, want, command); err != nil {
		t.Errorf("%v failed: %v", command, err)
	}
}

func fails(t *testing.T, dir, want string, command ...string) {
	t.Helper()
	if run(t, dir, want, command) == nil {
		t.Errorf("%v passed", command)
	}
}

// run checks that the command prints want once, or nothing at all if want is empty.
func run(t *testing.T, dir, want string, command []string) error {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if strings.Count(string(output), want) != 1 {
		t.Errorf("%v printed\n%s\nwant %q once", command, output, want)
	}
	return err
}

// newRoot returns a directory for modules, with the stand-in for brew in it.
func newRoot(t *testing.T) string {
	root := t.TempDir()
	writeModule(t, root, "brew", "github.com/brew/brew", brewSource, "")
	return root
}

// writeModule makes a module of one file in root, and returns its directory.
func writeModule(t *testing.T, root, name, path, source, requirements string) string {
	dir := filepath.Join(root, name)
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "go.mod"), fmt.Sprintf("module %s\ngo 1.26\n%s", path, requirements))
	write(t, filepath.Join(dir, "source.go"), source)
	return dir
}

func write(t *testing.T, name, text string) {
	if err := os.WriteFile(name, []byte(text+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
}

package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const chain = "faulty.go:14:2: freeze: store.Load -> deep.Backoff -> time.Sleep blocks"

// A run is one command and its verdict.
type run struct {
	name    string
	dir     string
	command []string
	fails   bool
	want    string // what the output has once; "" for no output at all
}

func (r run) check(t *testing.T) {
	t.Helper()
	command := exec.Command(r.command[0], r.command[1:]...)
	command.Dir = r.dir
	bytes, err := command.CombinedOutput()
	output := string(bytes)
	if (err != nil) != r.fails || strings.Count(output, r.want) != 1 {
		t.Errorf("%s: got error %v and output\n%s\nwant failure %t and output with one %q", r.name, err, output, r.fails, r.want)
	}
}

func TestCommand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "brewvet.exe") // the suffix is for Windows
	if output, err := exec.Command("go", "build", "-o", tool, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	t.Run("flags", func(t *testing.T) { testFlags(t, tool) })
	t.Run("cache", func(t *testing.T) { testCache(t, tool) })
}

func testFlags(t *testing.T, tool string) {
	for _, r := range []run{
		{"clean", ".", []string{tool, "./testdata/clean"}, false, ""},
		{"importer", ".", []string{tool, "./testdata/importer"}, true, chain},
		{"faulty", ".", []string{tool, "./testdata/faulty"}, true, chain},
		{"as a vet tool", ".", []string{"go", "vet", "-vettool=" + tool, "./testdata/faulty"}, true, chain},
		{"fix", ".", []string{tool, "-fix", "-diff", "./testdata/faulty"}, true, "+\tf.Sleep(Pause)"},
		{"json", ".", []string{tool, "-json", "./testdata/faulty"}, false, `"new": "f.Sleep"`},
		{"tests", ".", []string{tool, "./testdata/faultytest"}, true, "faulty_test.go:5:15: unsynced:"},
		{"no tests", ".", []string{tool, "-test=false", "./testdata/faultytest"}, false, ""},
		{"no such package", ".", []string{tool, "./testdata/missing"}, true, "missing"},
		{"help", ".", []string{tool, "-h"}, false, "earlycleanup"},
	} {
		r.check(t)
	}
}

// Each faulty package is first seen as an import, which must not leave a pass in go
// vet's cache. The directories are new, and so are their entries in that cache.
func testCache(t *testing.T, tool string) {
	const fault = "freeze: a channel receive"
	root := t.TempDir()
	// A stand-in for brew keeps the standard library out, and the test quick.
	writeModule(t, root, "brew", "github.com/brew/brew", "package brew\ntype Fiber struct{}", "")
	const faulty = "package lib\nimport \"github.com/brew/brew\"\nfunc Wait(_ *brew.Fiber, c chan int) { <-c }"
	const importer = "package app\nimport _ \"example.com/lib\""
	const needsBrew = "require github.com/brew/brew v0.0.0\nreplace github.com/brew/brew => ../brew\n"
	const needsLib = needsBrew + "require example.com/lib v0.0.0\nreplace example.com/lib => "
	lib := writeModule(t, root, "lib", "example.com/lib", faulty, needsBrew)
	app := writeModule(t, root, "app", "example.com/app", importer, needsLib+"../lib")
	test := filepath.Join(lib, "lib_test.go")
	write(t, test, "package lib")

	run{"the importer of a replaced module", app, []string{tool, "."}, true, fault}.check(t)
	run{"both", app, []string{tool, ".", "example.com/lib"}, true, fault}.check(t)
	if err := os.Remove(test); err != nil {
		t.Fatal(err)
	}
	run{"the replaced module", lib, []string{tool, "."}, true, fault}.check(t)
	run{"as a vet tool", lib, []string{"go", "vet", "-vettool=" + tool, "."}, true, fault}.check(t)

	// This directory is named like one of the module cache.
	writeModule(t, root, "lib@v1.0.0", "example.com/lib", faulty, needsBrew)
	user := writeModule(t, root, "user", "example.com/user", importer, needsLib+"../lib@v1.0.0")
	run{"the importer of a download", user, []string{tool, "."}, false, ""}.check(t)
	run{"the download", user, []string{tool, "example.com/lib"}, true, fault}.check(t)
	run{"its importer again", user, []string{tool, "."}, false, ""}.check(t)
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

package main_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "brewvet.exe") // the suffix is for Windows
	if output, err := exec.Command("go", "build", "-o", tool, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	const chain = "faulty.go:14:2: freeze: store.Load -> deep.Backoff -> time.Sleep blocks"

	// The order matters: faulty is first seen as a dependency of importer, and is
	// then checked twice. Neither may leave a pass in go vet's cache.
	for _, test := range []struct {
		name    string
		command []string
		fails   bool
		want    string // "" for no output at all
	}{
		{"clean", []string{tool, "./testdata/clean"}, false, ""},
		{"importer", []string{tool, "./testdata/importer"}, true, chain},
		{"faulty", []string{tool, "./testdata/faulty"}, true, chain},
		{"as a vet tool", []string{"go", "vet", "-vettool=" + tool, "./testdata/faulty"}, true, chain},
		{"fix", []string{tool, "-fix", "-diff", "./testdata/faulty"}, true, "+\tf.Sleep(Pause)"},
		{"json", []string{tool, "-json", "./testdata/faulty"}, false, `"category": "freeze"`},
		{"tests", []string{tool, "./testdata/faultytest"}, true, "faulty_test.go:5:15: unsynced:"},
		{"no tests", []string{tool, "-test=false", "./testdata/faultytest"}, false, ""},
		{"no such package", []string{tool, "./testdata/missing"}, true, "missing"},
		{"help", []string{tool, "-h"}, false, "earlycleanup"},
	} {
		t.Run(test.name, func(t *testing.T) {
			bytes, err := exec.Command(test.command[0], test.command[1:]...).CombinedOutput()
			output := string(bytes)
			if (err != nil) != test.fails || !strings.Contains(output, test.want) || test.want == "" && output != "" {
				t.Errorf("got error %v and output\n%s\nwant failure %t and output with %q", err, output, test.fails, test.want)
			}
		})
	}
}

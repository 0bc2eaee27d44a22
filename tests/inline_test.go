//go:build amd64 && !race

package tests

import (
	"os/exec"
	"regexp"
	"testing"
)

// A frame that is live across a stack switch costs a mispredicted return, and a
// closure stays on the stack only if the function that makes it is inlined.
func TestHotPathIsInlined(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the compiler")
	}
	out, err := exec.Command("go", "build", "-gcflags=-m", "./testdata/hotpath").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, call := range []string{
		`Chan\[.*\]\)\.Send`, `Chan\[.*\]\)\.Recv`, `Chan\[.*\]\)\.SendEvent`, `Event\[.*\]\.Into`, `Event\[.*\]\.Then`,
		`brew\.Start\[.*\]`, `Fiber\)\.Select`, `Fiber\)\.Yield`, `Fiber\)\.Sleep`, `Gate\)\.Wait`, `Inbox\[.*\]\)\.Post`,
		`Door\.Pull`, `Door\.Push`, `Fiber\)\.Return`, `Stack\)\.Arrive`, `Line\)\.Empty`, `Line\)\.Push`,
	} {
		if !regexp.MustCompile(`(?m)inlining call to \S*` + call + `$`).Match(out) {
			t.Errorf("no call to %s is inlined", call)
		}
	}
}

package brewtest_test

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

func mustFind(t *testing.T, main func(*brew.Fiber) error, opts ...brewtest.Option) *brewtest.Failure {
	t.Helper()
	found := brewtest.Search(t, main, opts...)
	if found == nil {
		t.Fatal("no bad schedule was found")
	}
	return found
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// matches returns the groups of the first match of pattern in text.
func matches(t *testing.T, text, pattern string) []string {
	t.Helper()
	groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if groups == nil {
		t.Fatalf("nothing matches %q in:\n%s", pattern, text)
	}
	return groups
}

const childVariable = "BREWTEST_CHILD"

func inChild() bool { return os.Getenv(childVariable) != "" }

var testBinary = os.Args[0]

func childCommand(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	// The race detector otherwise sleeps for a second as a process ends.
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// runChild runs the test t again in a process of its own, where it may fail, with
// more variables in its environment.
func runChild(t *testing.T, env ...string) (output string, passed bool) {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("no processes")
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := childCommand(t, testBinary, "-test.v", "-test.timeout=1m", "-test.run="+pattern)
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() > 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out), err == nil
}

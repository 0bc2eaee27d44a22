package repotest

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
)

const (
	modulePath = "github.com/brew/brew"
	root       = "../.."
)

// repo is the source tree, which need not be a git checkout.
var repo = os.DirFS(root)

var slow = flag.Bool("slow", false, "also run the tests that build for other platforms or may download modules")

func skipUnlessSlow(t *testing.T) {
	t.Helper()
	if !*slow {
		t.Skip("runs with -slow")
	}
}

// filesEnding lists the files whose names have the suffix, outside hidden
// directories. There must be some.
func filesEnding(t *testing.T, suffix string) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return nil
	})
	check(t, err)
	if len(names) == 0 {
		t.Fatalf("found no file whose name ends in %s", suffix)
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(repo, name)
	check(t, err)
	return string(data)
}

// within reports whether the slash-separated name is dir or lies below it.
func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func isTestData(name string) bool { return strings.Contains("/"+path.Dir(name)+"/", "/testdata/") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shell runs commands in a directory, with additions to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) command(args []string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), args[0], args[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), s.env...)
	return cmd
}

// run returns the standard output of a command that must succeed.
func (s shell) run(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(args)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// fail returns all the output of a command that must fail.
func (s shell) fail(args ...string) string {
	s.t.Helper()
	cmd := s.command(args)
	output, err := cmd.CombinedOutput()
	if err == nil {
		s.t.Fatalf("%s succeeded, and should not have\n%s", cmd, output)
	}
	return string(output)
}

func wantText(t *testing.T, output, want string) {
	t.Helper()
	if !strings.Contains(output, want) {
		t.Errorf("the output lacks %q:\n%s", want, output)
	}
}

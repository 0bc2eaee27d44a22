package brewtest

// This file writes the shell command that replays a schedule.

import (
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
)

// packageDir is where go test starts a test binary. A test may move from there.
var packageDir, _ = os.Getwd()

// command returns the shell command that replays a token of this session.
func (s *session) command(token string) string {
	levels := strings.Split(s.t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	return fmt.Sprintf("%s=%s go test -run %s %s", replayVariable, token, shellWord(strings.Join(levels, "/")), testArguments())
}

// testArguments returns what go test needs to run this test in the same way. Without its
// tags the test would not exist, without -race a data race would pass, and without -short
// it might take other steps.
func testArguments() string {
	var flags string
	if testing.Short() {
		flags += "-short "
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return flags + shellWord(packageDir)
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-race":
			flags += "-race "
		case "-tags":
			flags += "-tags " + shellWord(setting.Value) + " "
		}
	}
	// The path has this suffix unless the package under test is a command.
	path := strings.TrimSuffix(info.Path, ".test")
	if path == "command-line-arguments" { // go test was given files
		path = packageDir
	}
	return flags + shellWord(path)
}

var plainWord = regexp.MustCompile(`^[\w./,-]+$`)

// shellWord quotes a text for a POSIX shell, if it needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

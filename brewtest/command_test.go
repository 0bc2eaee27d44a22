package brewtest_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

var replayCommand = regexp.MustCompile(`BREW_REPLAY=.*`)

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip("needs " + name)
		}
	}
}

func TestPrintedCommandRunsHoweverTheTestWasBuilt(t *testing.T) {
	needPrograms(t, "go", "sh")
	for _, target := range []string{"./testdata/command", "testdata/command/main_test.go"} {
		output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-short", "-tags", "tagged", target).CombinedOutput()
		cmd := exec.CommandContext(t.Context(), "sh", "-c", matches(t, string(output), replayCommand.String())[0])
		cmd.Dir = ".." // anywhere in the module will do
		replayed, _ := cmd.CombinedOutput()
		mentions(t, string(replayed), "schedule 1 failed: too late")
	}
}

func TestPrintedCommandReplaysWhateverTheTestIsCalled(t *testing.T) {
	names := []string{"it's (odd)", "", "twin", "twin", "/a//b/", "[a/b]|c", "é 中", "\x00\n\xff", "$(id)`id`!\\"}
	if inChild() {
		for i, name := range names {
			t.Run(name, func(t *testing.T) {
				t.Log("case", i)
				brewtest.Run(t, failsWhenLate) // a token names the call as well as the test
				brewtest.Explore(t, failsWhenLate)
			})
		}
		return
	}
	output, _ := runChild(t)
	needPrograms(t, "sh")
	commands := replayCommand.FindAllString(output, -1)
	testkit.Equal(t, len(commands), len(names))
	for i, command := range commands {
		// Stand in for the go command, which would link this test again each time.
		script := `go() { "$0" -test.run "$3"; }; ` + command
		replayed, _ := childCommand(t, "sh", "-c", script, testBinary).CombinedOutput()
		mentions(t, string(replayed), fmt.Sprintln("case", i), "schedule 1 failed: too late", "woke 2 ms late")
		testkit.Equal(t, strings.Count(string(replayed), "failed: "), 1)
	}
}

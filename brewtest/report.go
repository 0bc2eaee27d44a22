package brewtest

import (
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sim"
)

// How much of a trace the text shows. The timeline has more.
const (
	shownSteps      = 25
	shownDepartures = 20
	shownLogs       = 10
)

// describe writes the report of a finding. It is the same in every replay.
func (s *session) describe(found *finding) string {
	trace := found.run.Trace
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n", sim.ErrorText(found.Err))

	if total := len(found.run.Deliberate()); total == 0 {
		b.WriteString("It fails in production order.\n")
	} else {
		fmt.Fprintf(&b, "%s from production order:\n", phrase.Count(total, "departure"))
		shown := trace.Departures[:min(len(trace.Departures), shownDepartures)]
		for i, e := range shown {
			fmt.Fprintf(&b, "  %d. %s\n", i+1, e.Text)
		}
		if total > len(shown) {
			fmt.Fprintf(&b, "  and %d more\n", total-len(shown))
		}
	}
	if found.note != "" {
		fmt.Fprintln(&b, found.note)
	}

	b.WriteString("\nLast steps:\n")
	b.WriteString(stepTable(trace.Events[max(0, len(trace.Events)-shownSteps):]))
	if len(trace.Logs) > 0 {
		b.WriteString("\nLogged:\n")
		for _, record := range trace.Logs[:min(len(trace.Logs), shownLogs)] {
			fmt.Fprintf(&b, "  %s\n", record)
		}
	}
	fmt.Fprintf(&b, "\nReplay it with:\n  %s", s.command(found.Token))
	return b.String()
}

func stepTable(events []sim.Event) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, e := range events {
		text := e.Text
		if e.Kind == sim.Departed {
			text = "* " + text
		} else if e.Site != "" {
			text += " at " + e.Site
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", phrase.Duration(e.At), e.Lane.Name, text)
	}
	_ = table.Flush() // a Builder never fails
	return b.String()
}

// command returns the shell command that replays a token of this session.
func (s *session) command(token string) string {
	levels := strings.Split(s.t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	pattern := "'" + strings.ReplaceAll(strings.Join(levels, "/"), "'", `'\''`) + "'"
	return fmt.Sprintf("%s=%s go test -run %s %s", replayVariable, token, pattern, buildArguments())
}

// buildArguments returns what go test needs to build this test again. Without
// its tags the test would not exist, and without -race a data race would pass.
func buildArguments() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasSuffix(info.Path, ".test") {
		return "."
	}
	var flags string
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-race":
			flags += "-race "
		case "-tags":
			flags += "-tags " + setting.Value + " "
		}
	}
	return flags + strings.TrimSuffix(info.Path, ".test")
}

package brewtest

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sim"
)

// How much of a trace the text shows. The timeline has more.
const (
	shownSteps      = 25 // a run that has no more is shown whole
	shownLeadUp     = 12 // steps of any fiber, up to the onset of the failure
	shownOwn        = 6  // steps of each failing fiber
	shownFailing    = 4  // fibers of a cycle
	shownInSteps    = 3  // departures
	shownDepartures = 20
	shownLogs       = 10
)

// describe writes the report of a finding. It is the same in every replay.
func (s *session) describe(found *finding) string {
	trace := found.run.Trace
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n", sim.ErrorText(found.Err))
	if where := origin(trace); where != "" {
		fmt.Fprintln(&b, where)
	}

	if total := len(found.run.Deliberate()); total == 0 {
		b.WriteString("It fails in production order.\n")
	} else {
		fmt.Fprintf(&b, "%s from production order:\n", phrase.Count(total, "departure"))
		shown := trace.Departures[:min(len(trace.Departures), shownDepartures)]
		for i, e := range shown {
			fmt.Fprintf(&b, "  %d. %s\n", i+1, phrase.Line(e.Text))
		}
		if total > len(shown) {
			fmt.Fprintf(&b, "  and %d more\n", total-len(shown))
		}
	}
	if found.note != "" {
		fmt.Fprintln(&b, found.note)
	}

	b.WriteString("\nLast steps:\n")
	b.WriteString(stepTable(tellingSteps(trace), trace.Total))
	if len(trace.Logs) > 0 {
		b.WriteString("\nLogged:\n")
		for _, record := range trace.Logs[:min(len(trace.Logs), shownLogs)] {
			fmt.Fprintf(&b, "  %s\n", record)
		}
		if len(trace.Logs) > shownLogs {
			b.WriteString("  and more, which the timeline has\n")
		}
	}
	fmt.Fprintf(&b, "\nReplay it with:\n  %s", s.command(found.Token))
	return b.String()
}

// origin says which fiber failed, and when. It is empty if that is not known.
func origin(trace *sim.Trace) string {
	e := trace.Failure
	if e == nil || e.Lane.Role != sim.Failing {
		return ""
	}
	what := "failed"
	if e.Kind != sim.Failed {
		what = "closed the cycle"
	}
	return fmt.Sprintf("%s %s at %s.", phrase.Line(e.Lane.Name), what, phrase.Duration(trace.Onset.At))
}

// tellingSteps picks the first departures, the steps that led up to the failure, and
// the last steps of the fibers that failed.
func tellingSteps(trace *sim.Trace) (steps []*sim.Event) {
	if trace.Total <= shownSteps {
		return trace.Events
	}
	ownLeft := map[*sim.Lane]int{}
	for _, lane := range trace.Lanes[:min(len(trace.Lanes), shownFailing)] {
		if lane.Role == sim.Failing {
			ownLeft[lane] = shownOwn
		}
	}
	leadUp := shownLeadUp
	if len(ownLeft) == 0 {
		leadUp = shownSteps
	}
	for _, e := range slices.Backward(trace.Events) {
		beforeOnset := trace.Onset.Index - e.Index
		isOwn := beforeOnset >= 0 && ownLeft[e.Lane] > 0
		if isOwn {
			ownLeft[e.Lane]--
		}
		if isOwn || e == trace.Failure || beforeOnset >= 0 && beforeOnset < leadUp || e.Number > 0 && e.Number <= shownInSteps {
			steps = append(steps, e)
		}
	}
	slices.Reverse(steps)
	return steps
}

// stepTable lists some of a run's events, and counts those that it leaves out.
func stepTable(events []*sim.Event, total int) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	next := 0
	skipTo := func(index int) {
		if index > next {
			fmt.Fprintf(table, "  …\t\t(%s)\n", leftOut(index-next))
		}
		next = index + 1
	}
	for _, e := range events {
		skipTo(e.Index)
		text := phrase.Line(e.Text)
		if e.Kind == sim.Departed {
			text = "* " + text
		} else if e.Site != "" {
			text += " at " + e.Site
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", phrase.Duration(e.At), phrase.Line(e.Lane.Name), text)
	}
	skipTo(total)
	_ = table.Flush() // a Builder never fails
	return b.String()
}

func leftOut(events int) string { return phrase.Count(events, "event") + " left out" }

package brewtest

import (
	"bytes"
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sim"
)

//go:embed timeline.html
var timelineSource string

var timelineTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("timeline").Parse(timelineSource))
})

// A timeline is a grid, with a column for each fiber and a row for each event.
// Column 1 has the times, and row 1 the names.
type timeline struct {
	Test, Cause, Command, Note string
	Dropped                    int
	Logs                       []string
	Lanes                      []*lane
	Rows                       []row
	Departures                 []row
	Bars                       []*bar
	End                        int // the grid line below the last row
}

type lane struct {
	Name          string
	Worker, Color int
	Column        int
}

type row struct {
	Row, Column int
	Class       string
	Time        string // only where the clock has moved
	Text, Site  string
	Number      int // of a departure
}

// A bar is a stretch of a lane in which its fiber is running, or waiting.
type bar struct {
	Column, From, To, Color int
	Class                   string
}

const (
	firstRow    = 2
	firstColumn = 2
	colors      = 6
)

var rowClasses = map[sim.EventKind]string{
	sim.Began: "began", sim.Stepped: "step", sim.Parked: "parked",
	sim.Ended: "ended", sim.Failed: "failed", sim.Departed: "departure",
}

// writeTimeline saves the timeline of a finding, and returns a line that says where.
func (s *session) writeTimeline(found *finding) string {
	if found.run == nil {
		return ""
	}
	page := newTimeline(found.run.Trace)
	page.Test = s.t.Name()
	page.Cause = sim.ErrorText(found.Err)
	page.Command = s.command(found.Token)
	page.Note = found.note

	var html bytes.Buffer
	path := filepath.Join(s.t.ArtifactDir(), fmt.Sprintf("timeline-%08x.html", s.subject))
	err := timelineTemplate().Execute(&html, page)
	if err == nil {
		err = os.WriteFile(path, html.Bytes(), 0o644)
	}
	if err != nil {
		return fmt.Sprintf("The timeline could not be written: %v", err)
	}
	if keep := flag.Lookup("test.artifacts"); keep == nil || keep.Value.String() != "true" {
		return "Add -artifacts to keep a timeline in HTML."
	}
	return "Timeline: " + path
}

func newTimeline(trace *sim.Trace) *timeline {
	page := &timeline{Dropped: trace.Dropped, Logs: trace.Logs, End: firstRow + len(trace.Events)}
	lanes := page.layOut(trace.Events)
	for i, e := range trace.Departures {
		page.Departures = append(page.Departures, row{Text: e.Text, Number: i + 1})
	}
	open := map[*lane]*bar{}
	for i, e := range trace.Events {
		l := lanes[e.Lane]
		r := row{Row: firstRow + i, Column: l.Column, Class: rowClasses[e.Kind], Text: e.Text, Site: e.Site, Number: e.Number}
		if i == 0 || e.At != trace.Events[i-1].At {
			r.Time = phrase.Duration(e.At)
		}
		page.Rows = append(page.Rows, r)

		state := "running"
		switch e.Kind {
		case sim.Departed:
			continue
		case sim.Parked:
			state = "waiting"
		case sim.Ended, sim.Failed:
			state = ""
		default:
		}
		if b := open[l]; b != nil && b.Class != state {
			b.To = r.Row
			delete(open, l)
		}
		if open[l] == nil && state != "" {
			open[l] = &bar{Column: l.Column, From: r.Row, To: page.End, Color: l.Color, Class: state}
			page.Bars = append(page.Bars, open[l])
		}
	}
	return page
}

// layOut gives each fiber a column, beside the others of its worker.
func (page *timeline) layOut(events []sim.Event) map[*sim.Lane]*lane {
	var fibers []*sim.Lane
	for _, e := range events {
		fibers = append(fibers, e.Lane)
	}
	slices.SortFunc(fibers, func(a, b *sim.Lane) int {
		return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Number, b.Number))
	})
	lanes := map[*sim.Lane]*lane{}
	for i, f := range slices.Compact(fibers) {
		lanes[f] = &lane{Name: f.Name, Worker: f.Worker, Color: f.Worker % colors, Column: firstColumn + i}
		page.Lanes = append(page.Lanes, lanes[f])
	}
	return lanes
}

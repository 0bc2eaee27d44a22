package brewtest

import (
	"bytes"
	_ "embed"
	"flag"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"sync"

	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sim"
)

//go:embed timeline.html
var timelineSource string

var timelineTemplate = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"clip": phrase.Clip, "count": phrase.Count, "number": phrase.Number[int], "leftOut": leftOut}
	return template.Must(template.New("timeline").Funcs(funcs).Parse(timelineSource))
})

// A timeline is a grid, with a column for each fiber and a row for each event.
// Column 1 has the times, and row 1 the names.
type timeline struct {
	Test, Cause, Origin, Command, Note string

	Departures     []*sim.Event
	MoreDepartures int // than the trace has kept
	Shown, Total   int // events
	Logs           []string

	Lanes []*lane
	Rows  []row
	Bars  []*bar
}

type lane struct {
	Name, Caption string
	Color, Column int
	shared        bool // by all the fibers that have no lane of their own
}

// A row shows an event, or else says how many are left out there.
type row struct {
	*sim.Event
	LeftOut int

	Row, Column, Color int
	Class, Time        string
	ClockMoved         bool
	IsFailure          bool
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
	maxLanes    = 50
)

var (
	rowClasses = map[sim.EventKind]string{
		sim.Began: "began", sim.Stepped: "step", sim.Parked: "parked",
		sim.Ended: "ended", sim.Failed: "failed", sim.Departed: "departure", sim.Noted: "departure",
	}
	barClasses   = map[sim.EventKind]string{sim.Began: "running", sim.Stepped: "running", sim.Parked: "waiting"}
	roleCaptions = map[sim.Role]string{sim.Failing: ", in the failure", sim.Departing: ", in a departure"}
)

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
	page.MoreDepartures = max(0, len(found.run.Deliberate())-len(page.Departures))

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
	page := &timeline{
		Origin:     origin(trace),
		Departures: trace.Departures,
		Shown:      len(trace.Events),
		Total:      trace.Total,
		Logs:       trace.Logs,
	}
	lanes := page.addLanes(trace.Lanes)
	page.addRows(trace, lanes)
	page.addBars(lanes)
	return page
}

// addLanes gives each fiber a column. Past maxLanes, the rest share the last one.
func (page *timeline) addLanes(fibers []*sim.Lane) map[*sim.Lane]*lane {
	lanes := map[*sim.Lane]*lane{}
	for i, f := range fibers {
		if i < maxLanes {
			l := &lane{Name: f.Name, Color: f.Worker % colors, Column: firstColumn + i}
			l.Caption = fmt.Sprint("worker ", f.Worker, roleCaptions[f.Role])
			if sharing := len(fibers) - i; i == maxLanes-1 && sharing > 1 {
				l.Name = phrase.Count(sharing, "other fiber")
				l.Caption = "each row names its own"
				l.shared = true
			}
			page.Lanes = append(page.Lanes, l)
		}
		lanes[f] = page.Lanes[len(page.Lanes)-1]
	}
	return lanes
}

func (page *timeline) addRows(trace *sim.Trace, lanes map[*sim.Lane]*lane) {
	next := 0
	for i, e := range trace.Events {
		if e.Index > next {
			page.Rows = append(page.Rows, row{LeftOut: e.Index - next, Row: firstRow + len(page.Rows)})
		}
		next = e.Index + 1
		page.Rows = append(page.Rows, row{
			Event:      e,
			Row:        firstRow + len(page.Rows),
			Column:     lanes[e.Lane].Column,
			Color:      e.Lane.Worker % colors,
			Class:      rowClasses[e.Kind],
			Time:       phrase.Duration(e.At),
			ClockMoved: i == 0 || e.At != trace.Events[i-1].At,
			IsFailure:  e == trace.Failure,
		})
	}
}

// addBars draws what each fiber does between its events. A bar crosses a gap only if
// the fiber had no event in it.
func (page *timeline) addBars(lanes map[*sim.Lane]*lane) {
	end := firstRow + len(page.Rows)
	nextGap := end
	following := map[*sim.Lane]*row{}
	below := map[*sim.Lane]*bar{}
	for i := len(page.Rows) - 1; i >= 0; i-- {
		r := &page.Rows[i]
		if r.Event == nil {
			nextGap = r.Row
			continue
		}
		to := nextGap
		if next := following[r.Lane]; next != nil && next.InLane == r.InLane+1 {
			to = next.Row
			if next.Kind == sim.Departed || next.Kind == sim.Noted { // which changes nothing
				to = below[r.Lane].To
			}
		} else if r.InLane+1 == r.Lane.Events {
			to = end
		}
		b := &bar{Column: r.Column, From: r.Row, To: to, Color: r.Color, Class: barClasses[r.Kind]}
		following[r.Lane] = r
		switch next := below[r.Lane]; {
		case b.Class == "" || lanes[r.Lane].shared:
		case next != nil && next.Class == b.Class && next.From == b.To:
			next.From = b.From
			continue
		default:
			page.Bars = append(page.Bars, b)
		}
		below[r.Lane] = b
	}
}

package brewhttp

// This file decides what the debug page shows. The server filters and abridges the
// tree, so the page stays small however many fibers there are.

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"html/template"
	"strconv"
	"time"

	"github.com/brew/brew/internal/observe"
	"github.com/brew/brew/internal/sched"
)

// How much the page lists. It says how much more there is.
const (
	wantedRows   = 500
	maxRows      = 2000 // if even one row for each place in the program is too many
	shownWorkers = 200
	shownHolders = 10
	shownNames   = 20
)

// A debugPage is what the template is given.
type debugPage struct {
	Taken  time.Time
	Fibers int
	Marks  []debugMark

	Holders     []*observe.Node
	MoreHolders int

	Query     string
	Filtering bool
	Matches   int
	Tree      debugList
	Trends    string // in JSON, the number of fibers for each trend

	Workers                 []observe.Report
	AllWorkers, MoreWorkers int
	Total                   sched.Counters

	Style  template.CSS
	Script template.JS
}

// A debugMark is a button that counts the fibers that an "is:" filter finds.
type debugMark struct {
	Name, Label string
	Count       int
}

// A debugList is the rows of some siblings.
type debugList struct {
	Rows    []*debugRow
	Omitted int // fibers that have no row, among these siblings or below them
}

// A debugRow is one line of the tree.
type debugRow struct {
	*observe.Node
	Below debugList

	// Trend stands for the fibers that are at one line of one function, below ancestors
	// with the same functions. Their number does not depend on how they are folded,
	// so the script marks a row as growing only if its trend has grown.
	Trend string
}

func newDebugPage(filter *observe.Filter) *debugPage {
	reports, total, roots := observe.Snapshot()
	page := &debugPage{
		Taken: time.Now(),
		Marks: []debugMark{
			{Name: "blocked", Label: "blocked"},
			{Name: "canceled", Label: "canceled"},
			{Name: "cleaning", Label: "cleaning up"},
			{Name: "ready", Label: "ready to run"},
		},
		Filtering:   !filter.IsEmpty(),
		Workers:     reports[:min(len(reports), shownWorkers)],
		AllWorkers:  len(reports),
		MoreWorkers: max(0, len(reports)-shownWorkers),
		Total:       total,
		Style:       template.CSS(debugStyle),
		Script:      template.JS(debugScript),
	}
	page.tally(roots)
	roots, page.Matches = filter.Apply(roots)

	trends := map[string]int{"all": page.Fibers}
	rows := newRows(observe.Fold(roots), "", trends)
	for _, quota := range []int{wantedRows, 100, 20, 5, 1} {
		a := abridger{quota: quota}
		if page.Tree = a.list(rows); a.rows <= wantedRows {
			break
		}
	}
	text, _ := json.Marshal(trends) // which cannot fail
	page.Trends = string(text)
	return page
}

// tally takes the counts and the alarms, which no filter affects.
func (page *debugPage) tally(nodes []*observe.Node) {
	for _, n := range nodes {
		page.Fibers += n.Count
		for i, mark := range page.Marks {
			if n.Is(mark.Name) {
				page.Marks[i].Count += n.Count
			}
		}
		switch {
		case n.State != observe.Holding:
		case len(page.Holders) < shownHolders:
			page.Holders = append(page.Holders, n)
		default:
			page.MoreHolders++
		}
		page.tally(n.Children)
	}
}

// newRows makes a row for every line of a folded tree, and counts its trends.
func newRows(lines []*observe.Node, ancestry string, trends map[string]int) []*debugRow {
	rows := make([]*debugRow, len(lines))
	for i, n := range lines {
		path := digest(ancestry, n.Func)
		rows[i] = &debugRow{Node: n, Trend: digest(path, n.Wait, n.File, n.Line)}
		trends[rows[i].Trend] += n.Count
		rows[i].Below.Rows = newRows(n.Children, path, trends)
	}
	return rows
}

func digest(parts ...any) string {
	hash := fnv.New64a()
	fmt.Fprintln(hash, parts...)
	return strconv.FormatUint(hash.Sum64(), 36)
}

// An abridger copies a tree of rows, with only so many siblings of each kind. The rare
// kinds, which are the likely clues, therefore all stay.
type abridger struct {
	quota int
	rows  int
}

func (a *abridger) list(rows []*debugRow) (list debugList) {
	type kind struct {
		trend, state             string
		match                    observe.Match
		many, canceled, cleaning bool
	}
	listed := map[kind]int{}
	for _, row := range rows {
		k := kind{row.Trend, row.State, row.Match, row.Count > 1, row.Canceled, row.Cleaning}
		if listed[k] == a.quota || a.rows == maxRows {
			list.Omitted += countFibers(row.Node)
			continue
		}
		listed[k]++
		a.rows++
		list.Rows = append(list.Rows, &debugRow{Node: row.Node, Trend: row.Trend, Below: a.list(row.Below.Rows)})
	}
	return list
}

func countFibers(n *observe.Node) int {
	count := n.Count
	for _, child := range n.Children {
		count += countFibers(child)
	}
	return count
}

// Key lets the script find the row again in a later snapshot, if it says the same.
func (r *debugRow) Key() string {
	name := r.Name
	if len(r.OtherNames) > 0 {
		name = "" // the first of many may end
	}
	return digest(name, *r.Site, r.State, r.Wait, r.HeldBy, r.Cause, r.Cleaning, r.Daemon)
}

// FirstNames returns the first few of the row's other names.
func (r *debugRow) FirstNames() []string { return r.OtherNames[:min(len(r.OtherNames), shownNames)] }

// HolderFilter returns the filter that finds the holder of the row's lock. It is empty if
// that name is too long for a filter.
func (r *debugRow) HolderFilter() string {
	filter := "name:" + strconv.Quote(r.HeldBy)
	if _, err := observe.ParseFilter(filter); err != nil {
		return ""
	}
	return filter
}

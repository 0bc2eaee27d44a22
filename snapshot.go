package brew

import (
	"iter"

	"github.com/brew/brew/internal/observe"
)

// A Tree is what [Snapshot] saw: the workers, and all their fibers.
type Tree struct {
	Metrics
	// Roots are the root fibers of the calls of [Run]. The root of any other
	// worker stands under the fiber that started it.
	Roots []*FiberInfo `json:"roots"`
}

// A FiberInfo describes one fiber, or several that are alike: siblings that run
// one function and are in one state at one line. The children of all of them
// count as siblings in turn.
type FiberInfo struct {
	Count int `json:"count"`
	// Name is the one given with [Named], or else that of the function. Many
	// fibers that differ only in Name, Cause or HeldBy are folded too; those
	// fields then describe the first, and OtherNames lists the other names.
	Name       string   `json:"name"`
	OtherNames []string `json:"otherNames,omitempty"`

	State  FiberState `json:"state"`
	Wait   string     `json:"wait,omitempty"`   // the call that it is in, such as "Chan.Recv"
	HeldBy string     `json:"heldBy,omitempty"` // who has the Mutex that it waits for

	// File and Line are the program's own innermost call, or where its function
	// begins if that has not been called or has returned.
	File  string  `json:"file,omitempty"`
	Line  int     `json:"line,omitempty"`
	Stack []Frame `json:"stack,omitempty"` // of the first: up to 32 frames, innermost first

	Canceled bool   `json:"canceled,omitempty"` // a cancel is aimed at one of its open scopes
	Cause    string `json:"cause,omitempty"`    // the text of that cancel's cause
	Cleaning bool   `json:"cleaning,omitempty"` // it is unwinding, or running a cleanup
	Daemon   bool   `json:"daemon,omitempty"`

	Workers []uint64 `json:"workers"`        // the IDs of those that run them
	Root    bool     `json:"root,omitempty"` // each is the first fiber of its worker

	// Past a depth of 16 the tree is flattened, so that recursion folds too: Deeper
	// says that these are descendants of their listed parent, at any depth.
	Deeper   bool         `json:"deeper,omitempty"`
	Children []*FiberInfo `json:"children,omitempty"` // in start order
}

// A Frame is one call in a fiber's stack. Those of brew and of Go's runtime are
// left out.
type Frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// A FiberState says what a fiber is doing.
type FiberState string

// The states of a fiber.
const (
	FiberUnstarted FiberState = "unstarted" // waiting for its first turn
	FiberRunnable  FiberState = "runnable"  // waiting for another
	FiberRunning   FiberState = "running"
	FiberParked    FiberState = "parked"
	FiberOnThread  FiberState = "on thread" // its own worker is just starting or ending
)

// The states of the fibers of a held worker, which cannot describe its tree. In
// place of its root stands an entry for the worker, with a Count of 0, and under
// that are the fibers that have had a turn, whatever their parents. (A root that
// holds its worker alone is simply FiberRunning.)
const (
	FiberHeld      FiberState = "held"      // the entry for the worker
	FiberHolding   FiberState = "holding"   // the fiber that keeps it
	FiberSuspended FiberState = "suspended" // parked or runnable
)

// Snapshot returns every live worker and its tree of fibers. It may be called
// from any goroutine or fiber.
//
// Each worker describes itself between two turns, which takes it a few
// microseconds for each fiber. Snapshot waits for that. If one fiber keeps a worker
// from answering for a quarter of a second, Snapshot names that fiber from Go's
// goroutine profile instead.
//
// It sees only the workers of the caller's [testing/synctest] bubble, or outside
// one only those in none, and no simulated ones.
func Snapshot() *Tree {
	reports, total, roots := observe.Snapshot()
	return &Tree{newMetrics(reports, total), appendInfos([]*FiberInfo{}, roots)}
}

func appendInfos(infos []*FiberInfo, nodes []*observe.Node) []*FiberInfo {
	for _, n := range nodes {
		info := &FiberInfo{
			Count: n.Count, Name: n.Name, OtherNames: n.OtherNames,
			State: FiberState(n.State), Wait: n.Wait, HeldBy: n.HeldBy,
			File: n.File, Line: n.Line,
			Canceled: n.Canceled, Cause: n.Cause, Cleaning: n.Cleaning, Daemon: n.Daemon,
			Workers: n.Workers, Root: n.Root, Deeper: n.Deeper,
			Children: appendInfos(nil, n.Children),
		}
		for _, frame := range n.Stack {
			info.Stack = append(info.Stack, Frame(frame))
		}
		infos = append(infos, info)
	}
	return infos
}

// All yields each entry of the tree with its depth, parents first. Roots have a
// depth of 0.
func (t *Tree) All() iter.Seq2[int, *FiberInfo] {
	return func(yield func(int, *FiberInfo) bool) { visitInfos(t.Roots, 0, yield) }
}

func visitInfos(infos []*FiberInfo, depth int, yield func(int, *FiberInfo) bool) bool {
	for _, info := range infos {
		if !yield(depth, info) || !visitInfos(info.Children, depth+1, yield) {
			return false
		}
	}
	return true
}

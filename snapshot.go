package brew

import (
	"iter"
	"slices"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/observe"
)

// A Tree is the result of [Snapshot]: the workers, and all their fibers.
type Tree struct {
	Metrics
	// Roots has the root fiber of each call of [Run]. The root of a worker that
	// [Thread] started is listed under the fiber that started it.
	Roots []*FiberInfo `json:"roots"`
}

// A FiberInfo describes one fiber, or several siblings that are alike.
//
// Siblings are alike if they differ at most in their names and their workers, so every
// other field is true of each of them. Their children are pooled in Children, where they
// count as siblings in turn.
type FiberInfo struct {
	// Count is how many fibers the entry stands for.
	Count int `json:"count"`
	// Name is the name given with [Named], or else the name of the fiber's function.
	// If the fibers have several names, Name is the first and OtherNames has the rest.
	Name       string   `json:"name"`
	OtherNames []string `json:"otherNames,omitempty"`

	State  FiberState `json:"state"`
	Wait   string     `json:"wait,omitempty"`   // the call that the fiber is in, such as "Chan.Recv"
	HeldBy string     `json:"heldBy,omitempty"` // the name of the fiber that has the Mutex that this one waits for

	// File and Line are the innermost call in the program's own code. If the fiber's
	// function has not been called yet, or has returned, they are where it begins.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Stack has up to 32 frames, innermost first. Entries may share the slice.
	Stack []Frame `json:"stack,omitempty"`
	// Via is set if a sibling entry has reached the same line by other calls. It is the
	// innermost frame in which their stacks differ.
	Via *Frame `json:"via,omitempty"`
	// OffWorker says where the function of a call of [Blocking] or [Abandonable] is.
	// Go's goroutine profile cannot tell apart fibers that have the same worker, name and
	// function. If their functions are in several places, each fiber may list them all.
	OffWorker []Place `json:"offWorker,omitempty"`

	Canceled bool   `json:"canceled,omitempty"` // a cancel is aimed at one of the fiber's open scopes
	Cause    string `json:"cause,omitempty"`    // the text of that cancel's cause
	Cleaning bool   `json:"cleaning,omitempty"` // the fiber is unwinding, or running a cleanup
	Daemon   bool   `json:"daemon,omitempty"`   // the fiber was started with Daemon

	Workers []uint64 `json:"workers"`        // the IDs of the workers that run the fibers
	Root    bool     `json:"root,omitempty"` // each fiber is the first of its worker

	// Past a depth of 16 the tree is flattened, so that recursion folds too. Deeper says
	// that the fibers are descendants of their listed parent, at any depth.
	Deeper   bool         `json:"deeper,omitempty"`
	Children []*FiberInfo `json:"children,omitempty"` // in start order
}

// A Frame is one call in a stack. The frames of brew and of Go's runtime are left out.
type Frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Place is where a function is that runs off the worker. If the function's goroutine
// cannot be found, Stack is empty, and File and Line are where the function begins.
type Place struct {
	Call  string  `json:"call,omitempty"` // what that line calls, such as "time.Sleep"
	File  string  `json:"file,omitempty"` // of the innermost call in the program's own code
	Line  int     `json:"line,omitempty"`
	Stack []Frame `json:"stack,omitempty"`
}

// A FiberState says what a fiber is doing.
type FiberState string

// The states of a fiber.
const (
	FiberUnstarted FiberState = "unstarted" // waiting for its first turn
	FiberRunnable  FiberState = "runnable"  // waiting for a later turn
	FiberRunning   FiberState = "running"   // having its turn
	FiberParked    FiberState = "parked"    // waiting in one of brew's calls
	FiberOnThread  FiberState = "on thread" // its own worker is just starting or ending

	// FiberBlocked is a fiber that has a worker to itself and waits in plain Go code,
	// such as time.Sleep. It keeps no other fiber waiting, but no cancel can reach it.
	// If such a fiber is computing, it is FiberRunning.
	FiberBlocked FiberState = "blocked"
)

// The states on a held worker, where one fiber keeps the others from running.
//
// A held worker cannot describe its tree. So an entry for the worker, with a Count of 0,
// stands in place of its root. That entry's children are all the worker's fibers that
// have had a turn, whatever their parents are.
const (
	FiberHeld      FiberState = "held"      // the entry for the worker
	FiberHolding   FiberState = "holding"   // the fiber that keeps the worker
	FiberSuspended FiberState = "suspended" // any other fiber, parked or runnable
)

// Snapshot returns every live worker and its tree of fibers. It may be called from any
// goroutine or fiber.
//
// Each worker describes itself between two turns, which takes a few microseconds for
// each fiber, and Snapshot waits for that. If one fiber keeps a worker from answering for
// a quarter of a second, Snapshot reads that worker's fibers from Go's goroutine profile
// instead. It also reads the profile if any fiber is in [Blocking].
//
// Inside a [testing/synctest] bubble, Snapshot sees only the workers of that bubble.
// Outside, it sees only the workers that are in no bubble. It never sees simulated ones.
func Snapshot() *Tree {
	reports, total, roots := observe.Snapshot()
	return &Tree{newMetrics(reports, total), stackCopies{}.appendInfos([]*FiberInfo{}, observe.Fold(roots))}
}

// stackCopies lets the entries that have one site share one copy of its stack.
type stackCopies map[*frames.Site][]Frame

func (c stackCopies) of(site *frames.Site) []Frame {
	if c[site] == nil {
		for _, frame := range site.Stack {
			c[site] = append(c[site], Frame(frame))
		}
	}
	return slices.Clip(c[site])
}

func (c stackCopies) appendInfos(infos []*FiberInfo, nodes []*observe.Node) []*FiberInfo {
	for _, n := range nodes {
		info := &FiberInfo{
			Count: n.Count, Name: n.Name, OtherNames: n.OtherNames,
			State: FiberState(n.State), Wait: n.Wait, HeldBy: n.HeldBy,
			File: n.File, Line: n.Line, Stack: c.of(n.Site),
			Canceled: n.Canceled, Cause: n.Cause, Cleaning: n.Cleaning, Daemon: n.Daemon,
			Workers: n.Workers, Root: n.Root, Deeper: n.Deeper,
			Children: c.appendInfos(nil, n.Children),
		}
		if n.Via != nil {
			info.Via = new(Frame(*n.Via))
		}
		for _, site := range n.OffWorker {
			info.OffWorker = append(info.OffWorker, Place{site.Call, site.File, site.Line, c.of(site)})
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

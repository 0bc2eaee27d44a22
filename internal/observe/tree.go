package observe

// This file joins the answers of all workers into one tree.

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

// A Node is a fiber in the tree of the process, or several that have been folded.
// Package brew documents the fields, as those of its FiberInfo.
type Node struct {
	Count      int
	Name       string
	OtherNames []string
	*frames.Site

	State     string
	Wait      string
	HeldBy    string
	OffWorker []*frames.Site
	Via       *frames.Frame

	Canceled bool
	Cause    string
	Cleaning bool
	Daemon   bool

	Workers  []uint64
	Root     bool
	Deeper   bool
	Children []*Node

	Order uint64 // among its siblings; it stays the same while the fiber lives
	Match Match  // set by a [Filter]

	blocked bool // see [frames.Sample]
}

// The states of a [Node].
const (
	Unstarted = "unstarted"
	Runnable  = "runnable"
	Running   = "running"
	Parked    = "parked"
	OnThread  = "on thread"
	Blocked   = "blocked"
	Held      = "held"
	Holding   = "holding"
	Suspended = "suspended"
)

var stateNames = map[sched.State]string{
	sched.Unstarted: Unstarted,
	sched.Runnable:  Runnable,
	sched.Running:   Running,
	sched.Parked:    Parked,
	sched.OnThread:  OnThread,
}

// listFibers runs on the worker. It leaves for later whatever can wait, or may run
// the user's code. Fibers that are alike share one copy of their stack.
func listFibers(core *sched.Inspector, live int) []sched.Status {
	fibers := make([]sched.Status, 0, live)
	stacks := map[string]frames.Stack{}
	var key []byte
	for status := range (*sched.Worker)(core).Statuses() {
		key = key[:0]
		for _, pc := range status.Stack {
			key = binary.AppendUvarint(key, uint64(pc))
		}
		stack, known := stacks[string(key)]
		if !known {
			stack = slices.Clone(status.Stack)
			stacks[string(key)] = stack
		}
		status.Stack = stack
		fibers = append(fibers, status)
	}
	return fibers
}

// A treeBuilder takes the workers oldest first, so each comes after its parent.
type treeBuilder struct {
	roots    []*Node
	tops     map[uint64]*Node         // of each worker
	standIns map[uint64]*Node         // by the worker that each stands for
	waiters  map[*sched.Fiber][]*Node // by the holder of their lock
	sites    map[siteKey]*frames.Site
	causes   map[string]string // one copy of each text
	jobs     map[jobKey][]caller
}

type siteKey struct {
	entry uintptr
	stack *uintptr // alike stacks share their memory
}

func buildTree(reports []Report, profile func() []frames.Sample) []*Node {
	b := treeBuilder{
		tops:     map[uint64]*Node{},
		standIns: map[uint64]*Node{},
		waiters:  map[*sched.Fiber][]*Node{},
		sites:    map[siteKey]*frames.Site{},
		causes:   map[string]string{},
		jobs:     map[jobKey][]caller{},
	}
	for i := range reports {
		if top := b.workerTree(&reports[i]); top != nil {
			b.graft(&reports[i], top)
		}
	}
	for _, report := range reports {
		for i := range report.fibers {
			status := &report.fibers[i]
			for _, waiter := range b.waiters[status.Fiber] {
				waiter.HeldBy = cmp.Or(status.Name, b.siteOf(status).Func)
			}
		}
	}
	if len(b.jobs) > 0 {
		locateJobs(b.jobs, profile())
	}
	return b.roots
}

// graft puts the tree of a worker in the place of its stand-in.
func (b *treeBuilder) graft(report *Report, top *Node) {
	top.Root = true
	if standIn := b.standIns[report.ID]; standIn != nil {
		top.Daemon = standIn.Daemon
		top.Order = standIn.Order
		*standIn = *top
		if top.Wait != "" && len(report.fibers) > 0 {
			b.noteWait(report.ID, &report.fibers[0], standIn)
		}
		top = standIn
	} else if parent := b.tops[report.Parent]; parent != nil {
		parent.Children = append(parent.Children, top)
	} else {
		b.roots = append(b.roots, top)
	}
	b.tops[report.ID] = top
}

// workerTree links the fibers of one worker. It returns nil if there are none.
func (b *treeBuilder) workerTree(report *Report) *Node {
	if report.Held {
		return report.heldTree()
	}
	if len(report.fibers) == 0 {
		return nil
	}
	workers := []uint64{report.ID}
	nodes := make([]Node, len(report.fibers))
	for i := range nodes {
		node, status := &nodes[i], &report.fibers[i]
		*node = b.describe(status)
		node.Workers = workers
		if status.Parent >= 0 {
			nodes[status.Parent].Children = append(nodes[status.Parent].Children, node)
		}
		if status.State == sched.OnThread {
			b.standIns[status.Thread] = node
		}
		if i > 0 || b.standIns[report.ID] == nil { // or else graft moves the node
			b.noteWait(report.ID, status, node)
		}
	}
	for i := range nodes {
		slices.SortFunc(nodes[i].Children, func(a, b *Node) int { return cmp.Compare(a.Order, b.Order) })
	}
	return &nodes[0]
}

func (b *treeBuilder) noteWait(worker uint64, status *sched.Status, node *Node) {
	if status.Job != 0 {
		key := jobKey{worker, status.Name, status.Job}
		b.jobs[key] = append(b.jobs[key], caller{node, status.Parent})
	}
	if status.OnLock && len(status.WaitsFor) == 1 {
		holder := status.WaitsFor[0]
		b.waiters[holder] = append(b.waiters[holder], node)
	}
}

func (b *treeBuilder) describe(status *sched.Status) Node {
	site := b.siteOf(status)
	node := Node{
		Count:    1,
		Name:     cmp.Or(status.Name, site.Func),
		Site:     site,
		State:    stateNames[status.State],
		Wait:     status.Wait,
		Canceled: status.Cause != nil,
		Cleaning: status.Cleaning,
		Daemon:   status.Daemon,
		Order:    status.ID,
	}
	if node.Canceled {
		text := fmt.Sprint(status.Cause) // which survives an Error method that panics
		node.Cause = cmp.Or(b.causes[text], text)
		b.causes[text] = node.Cause
	}
	return node
}

func (b *treeBuilder) siteOf(status *sched.Status) *frames.Site {
	key := siteKey{entry: status.Entry}
	if len(status.Stack) > 0 {
		key.stack = &status.Stack[0]
	}
	if b.sites[key] == nil {
		b.sites[key] = status.Stack.Site(status.Entry)
	}
	return b.sites[key]
}

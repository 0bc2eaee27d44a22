package brew

import (
	"slices"

	"github.com/brew/brew/internal/sched"
)

const (
	maxTreeDepth = 16
	// maxVariants is how many lines siblings get that differ only in their texts.
	maxVariants = 8
	// A tree with more lines than this is folded again, with no variants: a few
	// at each level multiply.
	maxVariedLines = 500
)

// A treeNode is one fiber in the tree of the whole process.
type treeNode struct {
	*sched.Sighting
	state    FiberState
	worker   uint64
	root     bool
	children []*treeNode
}

var (
	answeredStates = map[sched.State]FiberState{
		sched.Unstarted: FiberUnstarted,
		sched.Runnable:  FiberRunnable,
		sched.Running:   FiberRunning,
		sched.Parked:    FiberParked,
		sched.OnThread:  FiberOnThread,
	}
	heldStates = map[sched.State]FiberState{sched.Running: FiberHolding, sched.Parked: FiberSuspended}
)

// graft joins the trees of the workers, each in the place of its stand-in, and
// returns the roots. A worker is younger than its parent, so comes after it.
func graft(reports []sched.WorkerReport) (roots []*treeNode) {
	standIns := map[uint64]*treeNode{}
	tops := map[uint64]*treeNode{}
	for i := range reports {
		report := &reports[i]
		top := workerTree(report, standIns)
		if top == nil {
			continue
		}
		if standIn := standIns[report.ID]; standIn != nil {
			top.Daemon = standIn.Daemon
			*standIn = *top
			top = standIn
		} else if parent := tops[report.Parent]; parent != nil {
			parent.children = append(parent.children, top)
		} else {
			roots = append(roots, top)
		}
		tops[report.ID] = top
	}
	return roots
}

// workerTree links the fibers of one worker, and notes which stand in for others.
func workerTree(report *sched.WorkerReport, standIns map[uint64]*treeNode) (top *treeNode) {
	if report.Alone {
		return loneRoot(report)
	}
	states := answeredStates
	if report.Held {
		states = heldStates
		worker := &sched.Sighting{Name: report.Root.Name, Site: new(sched.Site)}
		top = &treeNode{Sighting: worker, state: FiberHeld, worker: report.ID, root: true}
	}
	nodes := make([]treeNode, len(report.Fibers))
	for i := range nodes {
		node, seen := &nodes[i], &report.Fibers[i]
		*node = treeNode{Sighting: seen, state: states[seen.State], worker: report.ID}
		switch {
		case seen.Parent >= 0:
			nodes[seen.Parent].children = append(nodes[seen.Parent].children, node)
		case report.Held:
			top.children = append(top.children, node)
		default:
			node.root = true
			top = node
		}
		if seen.State == sched.OnThread {
			standIns[seen.Thread] = node
		}
	}
	return top
}

// loneRoot describes the only fiber of a held worker. It keeps nobody waiting,
// and computing so is what Thread is for, so it is just running.
func loneRoot(report *sched.WorkerReport) *treeNode {
	root := report.Root
	if len(report.Fibers) > 0 && report.Fibers[0].State == sched.Running {
		root.Site = report.Fibers[0].Site
		root.Wait = report.Fibers[0].Wait
	}
	if root.Name == report.Root.Func {
		root.Name = root.Func // the stack sees through Bind
	}
	root.Count = 1
	return &treeNode{Sighting: &root, state: FiberRunning, worker: report.ID, root: true}
}

// A likeness is what fibers must share to be folded. The program's code bounds
// how many there can be.
type likeness struct {
	function, file, wait             string
	line                             int
	state                            FiberState
	canceled, cleaning, daemon, root bool
}

func (n *treeNode) likeness() likeness {
	return likeness{n.Func, n.File, n.Wait, n.Line, n.state, n.Canceled, n.Cleaning, n.Daemon, n.root}
}

// A variant is the texts that set alike fibers apart, which nothing bounds.
type variant struct{ name, cause, heldBy string }

func (n *treeNode) variant() variant { return variant{n.Name, n.Cause, n.HeldBy} }

func foldTree(roots []*treeNode) []*FiberInfo {
	infos, lines := fold(roots, 0, maxVariants), 0
	for range (&Tree{Roots: infos}).All() {
		lines++
	}
	if lines <= maxVariedLines {
		return infos
	}
	return fold(roots, 0, 1)
}

// fold describes siblings at a depth, and all below them, with up to limit lines
// for the variants of one likeness.
func fold(siblings []*treeNode, depth, limit int) []*FiberInfo {
	flat := depth == maxTreeDepth
	if flat {
		for i := 0; i < len(siblings); i++ {
			siblings = append(siblings, siblings[i].children...)
		}
	}
	infos := []*FiberInfo{}
	for _, members := range foldedGroups(siblings, limit) {
		info := describeAlike(members)
		info.Deeper = flat
		var children []*treeNode
		for _, member := range members {
			children = append(children, member.children...)
		}
		if !flat && len(children) > 0 {
			info.Children = fold(children, depth+1, limit)
		}
		infos = append(infos, info)
	}
	return infos
}

// foldedGroups parts siblings into those that share a line of the tree.
func foldedGroups(siblings []*treeNode, limit int) [][]*treeNode {
	variants := map[likeness][]variant{}
	for _, n := range siblings {
		if seen := variants[n.likeness()]; len(seen) <= limit && !slices.Contains(seen, n.variant()) {
			variants[n.likeness()] = append(seen, n.variant())
		}
	}
	type groupKey struct {
		likeness
		variant
	}
	var groups [][]*treeNode
	places := map[groupKey]int{}
	for _, n := range siblings {
		key := groupKey{likeness: n.likeness()}
		if len(variants[key.likeness]) <= limit {
			key.variant = n.variant()
		}
		place, known := places[key]
		if !known {
			place = len(groups)
			places[key] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], n)
	}
	return groups
}

func describeAlike(members []*treeNode) *FiberInfo {
	first := members[0]
	info := &FiberInfo{
		Name:     first.Name,
		State:    first.state,
		Wait:     first.Wait,
		HeldBy:   first.HeldBy,
		File:     first.File,
		Line:     first.Line,
		Canceled: first.Canceled,
		Cause:    first.Cause,
		Cleaning: first.Cleaning,
		Daemon:   first.Daemon,
		Root:     first.root,
	}
	for _, frame := range first.Stack {
		info.Stack = append(info.Stack, Frame(frame))
	}
	names := map[string]bool{first.Name: true}
	workers := map[uint64]bool{}
	for _, member := range members {
		info.Count += member.Count
		if !names[member.Name] {
			names[member.Name] = true
			info.OtherNames = append(info.OtherNames, member.Name)
		}
		if !workers[member.worker] {
			workers[member.worker] = true
			info.Workers = append(info.Workers, member.worker)
		}
	}
	return info
}

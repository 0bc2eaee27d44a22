package observe

// This file folds fibers that are alike, so that a tree of any size is short to read.
// Fibers share a line only if everything that the line says is true of each of them.

import (
	"fmt"
	"slices"

	"github.com/brew/brew/internal/frames"
)

const (
	maxTreeDepth = 16
	// maxNames is how many lines siblings get that differ only in their names.
	maxNames = 8
	// A tree with more lines than this is folded again, with one line for all names.
	// A few at each level multiply.
	maxNamedLines = 500
)

// A position is where a line says that its fibers are.
type position struct {
	function, file, wait string
	line                 int
}

func (n *Node) position() position { return position{n.Func, n.File, n.Wait, n.Line} }

// facts are all that is known of a fiber, apart from its name and its worker.
type facts struct {
	site                             int
	offWorker                        [maxPlaces]int
	state, wait, heldBy, cause       string
	canceled, cleaning, daemon, root bool
	match                            Match
}

// siteNumbers gives equal sites one number. Each worker has its own copies of them.
type siteNumbers struct {
	byAddress map[*frames.Site]int
	byText    map[string]int
}

func newSiteNumbers() siteNumbers { return siteNumbers{map[*frames.Site]int{}, map[string]int{}} }

func (s siteNumbers) of(site *frames.Site) int {
	if s.byAddress[site] == 0 {
		text := fmt.Sprint(*site)
		if s.byText[text] == 0 {
			s.byText[text] = len(s.byText) + 1
		}
		s.byAddress[site] = s.byText[text]
	}
	return s.byAddress[site]
}

func (s siteNumbers) factsOf(n *Node) facts {
	f := facts{
		site:  s.of(n.Site),
		state: n.State, wait: n.Wait, heldBy: n.HeldBy, cause: n.Cause,
		canceled: n.Canceled, cleaning: n.Cleaning, daemon: n.Daemon, root: n.Root,
		match: n.Match,
	}
	for i, site := range n.OffWorker {
		f.offWorker[i] = s.of(site)
	}
	return f
}

// A folder makes one pass over a tree.
type folder struct {
	sites    siteNumbers
	maxNames int
}

// Fold returns a new tree, in which siblings that are alike share a node.
func Fold(roots []*Node) []*Node {
	sites := newSiteNumbers()
	folded := folder{sites, 1}.fold(roots, 0)
	if countLines(folded) <= maxNamedLines {
		if named := (folder{sites, maxNames}).fold(roots, 0); countLines(named) <= maxNamedLines {
			return named
		}
	}
	return folded
}

func countLines(nodes []*Node) int {
	lines := len(nodes)
	for _, n := range nodes {
		lines += countLines(n.Children)
	}
	return lines
}

// fold describes siblings at a depth, and all below them.
func (f folder) fold(siblings []*Node, depth int) []*Node {
	flat := depth == maxTreeDepth
	if flat {
		for i := 0; i < len(siblings); i++ {
			siblings = append(siblings, siblings[i].Children...)
		}
	}
	folded := []*Node{}
	for _, members := range f.groups(siblings) {
		line := merge(members)
		line.Deeper = flat
		var children []*Node
		for _, member := range members {
			children = append(children, member.Children...)
		}
		if !flat && len(children) > 0 {
			line.Children = f.fold(children, depth+1)
		}
		folded = append(folded, line)
	}
	markCallers(folded)
	return folded
}

// groups parts siblings into those that share a line of the tree.
func (f folder) groups(siblings []*Node) [][]*Node {
	kinds := map[facts]int{}
	kindOf := make([]int, len(siblings))
	var names [][]string // of each kind, up to one too many
	for i, n := range siblings {
		key := f.sites.factsOf(n)
		kind, known := kinds[key]
		if !known {
			kind = len(names)
			kinds[key] = kind
			names = append(names, nil)
		}
		kindOf[i] = kind
		if len(names[kind]) <= f.maxNames && !slices.Contains(names[kind], n.Name) {
			names[kind] = append(names[kind], n.Name)
		}
	}
	type groupKey struct {
		kind int
		name string
	}
	var groups [][]*Node
	places := map[groupKey]int{}
	for i, n := range siblings {
		key := groupKey{kind: kindOf[i]}
		if len(names[key.kind]) <= f.maxNames {
			key.name = n.Name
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

// merge returns one node for several that are alike, without their children.
func merge(members []*Node) *Node {
	merged := *members[0]
	merged.Count = 0
	merged.Workers = nil
	merged.Children = nil
	names := map[string]bool{merged.Name: true}
	workers := map[uint64]bool{}
	for _, member := range members {
		merged.Count += member.Count
		if !names[member.Name] {
			names[member.Name] = true
			merged.OtherNames = append(merged.OtherNames, member.Name)
		}
		if worker := member.Workers[0]; !workers[worker] {
			workers[worker] = true
			merged.Workers = append(merged.Workers, worker)
		}
	}
	return &merged
}

// markCallers sets Via on lines that are at one position, but came there by different
// calls. They would otherwise read the same.
func markCallers(lines []*Node) {
	together := map[position][]*Node{}
	for _, line := range lines {
		together[line.position()] = append(together[line.position()], line)
	}
	for _, group := range together {
		for depth, frame := range group[0].Stack {
			differs := func(n *Node) bool { return depth < len(n.Stack) && n.Stack[depth] != frame }
			if !slices.ContainsFunc(group, differs) {
				continue
			}
			for _, line := range group {
				if depth < len(line.Stack) {
					line.Via = &line.Stack[depth]
				}
			}
			break
		}
	}
}

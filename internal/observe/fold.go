package observe

// This file folds fibers that are alike, so that a tree of any size fits a page.

import "slices"

const (
	maxTreeDepth = 16
	// maxVariants is how many lines siblings get that differ only in their texts.
	maxVariants = 8
	// A tree with more lines than this is folded again, with no variants: a few
	// at each level multiply.
	maxVariedLines = 500
)

// A likeness is what fibers must share to be folded. The program's code bounds
// how many there can be.
type likeness struct {
	function, file, wait             string
	line                             int
	state                            string
	canceled, cleaning, daemon, root bool
}

func (n *Node) likeness() likeness {
	return likeness{n.Func, n.File, n.Wait, n.Line, n.State, n.Canceled, n.Cleaning, n.Daemon, n.Root}
}

// A variant is the texts that set alike fibers apart, which nothing bounds.
type variant struct{ name, cause, heldBy string }

func (n *Node) variant() variant { return variant{n.Name, n.Cause, n.HeldBy} }

func foldTree(roots []*Node) []*Node {
	if folded := fold(roots, 0, maxVariants); countLines(folded) <= maxVariedLines {
		return folded
	}
	return fold(roots, 0, 1)
}

func countLines(nodes []*Node) int {
	lines := len(nodes)
	for _, n := range nodes {
		lines += countLines(n.Children)
	}
	return lines
}

// fold describes siblings at a depth, and all below them, with up to limit lines
// for the variants of one likeness.
func fold(siblings []*Node, depth, limit int) []*Node {
	flat := depth == maxTreeDepth
	if flat {
		for i := 0; i < len(siblings); i++ {
			siblings = append(siblings, siblings[i].Children...)
		}
	}
	folded := []*Node{}
	for _, members := range foldedGroups(siblings, limit) {
		line := merge(members)
		line.Deeper = flat
		var children []*Node
		for _, member := range members {
			children = append(children, member.Children...)
		}
		if !flat && len(children) > 0 {
			line.Children = fold(children, depth+1, limit)
		}
		folded = append(folded, line)
	}
	return folded
}

// foldedGroups parts siblings into those that share a line of the tree.
func foldedGroups(siblings []*Node, limit int) [][]*Node {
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
	var groups [][]*Node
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

package brewvet

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// A flow is the control-flow graph of one function's steps.
type flow struct {
	steps  map[*cfg.Block][]*step
	blocks map[*step]*cfg.Block
}

// entry is a step that comes before all those of a function.
var entry = new(step)

// newFlow builds the graph of fn's steps, and of any more that stand for its statements.
func (p *program) newFlow(fn *function, more ...*step) flow {
	byNode := map[ast.Node]*step{}
	for _, s := range slices.Concat(fn.steps, more) {
		byNode[s.cur.Node()] = s
	}
	f := flow{steps: map[*cfg.Block][]*step{}, blocks: map[*step]*cfg.Block{}}
	mayReturn := func(call *ast.CallExpr) bool { return !p.callsBuiltin(call, "panic") }
	blocks := cfg.New(fn.body, mayReturn).Blocks
	f.steps[blocks[0]] = []*step{entry}
	f.blocks[entry] = blocks[0]
	for _, block := range blocks {
		for _, statement := range block.Nodes {
			for node := range ast.Preorder(statement) {
				if s := byNode[node]; s != nil {
					f.steps[block] = append(f.steps[block], s)
					f.blocks[s] = block
				}
			}
		}
	}
	return f
}

// reach maps each step that can run after one of starts, before any of stops,
// to such a start.
func (f flow) reach(starts, stops []*step) map[*step]*step {
	reached := map[*step]*step{}
	entered := map[*cfg.Block]bool{}
	isStop := map[*step]bool{}
	for _, s := range stops {
		isStop[s] = true
	}
	var walk func(start *step, block *cfg.Block, rest []*step)
	walk = func(start *step, block *cfg.Block, rest []*step) {
		for _, s := range rest {
			if isStop[s] {
				return
			}
			reached[s] = start
		}
		for _, next := range block.Succs {
			if !entered[next] {
				entered[next] = true
				walk(start, next, f.steps[next])
			}
		}
	}
	for _, start := range starts {
		if block := f.blocks[start]; block != nil {
			walk(start, block, f.steps[block][slices.Index(f.steps[block], start)+1:])
		}
	}
	return reached
}

// mostOnOnePath gives how many of steps, which are in source order and in no
// loop, can all run in one call.
func (f flow) mostOnOnePath(steps []*step) int {
	most := 0
	before := make([]int, len(steps)) // how many can have run before each
	for i, s := range steps {
		most = max(most, before[i]+1)
		after := f.reach([]*step{s}, nil)
		for j, next := range steps {
			if after[next] != nil {
				before[j] = max(before[j], before[i]+1)
			}
		}
	}
	return most
}

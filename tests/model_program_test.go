package tests

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	. "github.com/brew/brew/internal/fixture"
)

// A modelOp is a statement of a random program.
type modelOp string

const (
	modelSleep    modelOp = "sleep"
	modelYield    modelOp = "yield"
	modelContext  modelOp = "take the context"
	modelSend     modelOp = "send"
	modelRecv     modelOp = "receive"
	modelSelect   modelOp = "send or receive"
	modelCancel   modelOp = "cancel"
	modelFail     modelOp = "return an error"
	modelPanic    modelOp = "panic"
	modelGoexit   modelOp = "Goexit"
	modelBlocking modelOp = "Blocking"
	modelAbandon  modelOp = "Abandonable"
	modelGoChan   modelOp = "use a Go channel"
	modelAcquire  modelOp = "Acquire"

	modelScope       modelOp = "Scope"
	modelShield      modelOp = "Shield"
	modelContained   modelOp = "Contained"
	modelTimeout     modelOp = "Timeout"
	modelWithContext modelOp = "WithContext"
	modelGraceful    modelOp = "Graceful"

	modelDefer   modelOp = "Defer"
	modelFinally modelOp = "Finally"
	modelGoDefer modelOp = "defer"
	modelRecover modelOp = "recover"

	modelRange modelOp = "range"
	modelPull  modelOp = "iter.Pull"

	modelBrew  modelOp = "Brew"
	modelStart modelOp = "Start"
	modelGo    modelOp = "Go"
	modelSpawn modelOp = "Spawner"
	modelGroup modelOp = "Group"
	modelRace  modelOp = "Race"
	modelMap   modelOp = "Map"
)

// A modelStep is a statement with its arguments. Each op uses those that it needs.
type modelStep struct {
	op      modelOp
	delay   time.Duration
	variant int // picks among the ways to carry out op
	thread  bool
	daemon  bool
	exposed bool // a cancel may be aimed at the scope that it opens
	swallow bool // an error that it gives is dealt with, rather than returned
	wrap    bool // or else is returned wrapped
	blocks  [][]modelStep
}

// Repeats make an op more likely. The simplest come first, for shrinking.
var (
	modelLeaves = []modelOp{
		modelYield, modelSleep, modelSleep, modelSleep, modelContext, modelSend, modelRecv, modelSelect, modelCancel, modelCancel,
		modelFail, modelFail, modelPanic, modelBlocking, modelBlocking, modelAbandon, modelGoChan, modelGoChan, modelAcquire,
	}
	modelBranches = []modelOp{
		modelScope, modelDefer, modelBrew, modelStart, modelGo, modelTimeout, modelContained, modelShield, modelWithContext,
		modelGraceful, modelGoDefer, modelRecover, modelSpawn, modelGroup, modelRace, modelMap, modelDefer, modelContained,
		modelFinally, modelFinally, modelRange, modelPull,
	}
)

// A modelGrammar says what a block may hold.
type modelGrammar struct {
	depth  int
	goexit bool
	noPull bool // from the stack of a pulled iterator, brew cannot see a defer that a panic runs
}

func (g modelGrammar) ops() []modelOp {
	ops := slices.Clone(modelLeaves)
	if g.depth > 0 {
		ops = slices.Concat(modelBranches, ops)
	}
	if g.noPull {
		ops = slices.DeleteFunc(ops, func(op modelOp) bool { return op == modelPull })
	}
	if g.goexit {
		ops = append(ops, modelGoexit)
	}
	return ops
}

func (g modelGrammar) block() *rapid.Generator[[]modelStep] {
	return rapid.SliceOfN(rapid.Custom(g.step), 1, 5)
}

func (g modelGrammar) step(t *rapid.T) modelStep {
	rare := rapid.SampledFrom([]bool{false, false, false, true})
	ops := g.ops()
	step := modelStep{
		op:      ops[modelUniform(t, len(ops))],
		delay:   time.Duration(rapid.IntRange(0, 4).Draw(t, "ticks")) * Tick,
		variant: modelUniform(t, 12),
		thread:  rare.Draw(t, "thread"),
		daemon:  rare.Draw(t, "daemon"),
		exposed: rapid.Bool().Draw(t, "exposed"),
		swallow: rapid.Bool().Draw(t, "swallow"),
		wrap:    rare.Draw(t, "wrap"),
	}
	if !slices.Contains(modelBranches, step.op) {
		return step
	}
	g.depth--
	switch step.op {
	case modelGroup, modelRace, modelMap:
		step.blocks = rapid.SliceOfN(g.block(), 1, 3).Draw(t, "members")
	case modelRange, modelPull:
		g.goexit = g.goexit && step.op != modelPull // stop runs cleanups in a Go defer
		step.blocks = [][]modelStep{g.block().Draw(t, "iterator"), g.block().Draw(t, "body")}
	case modelGoDefer:
		deferred := modelGrammar{depth: g.depth, noPull: true} // in Go, a Goexit there would erase a panic
		step.blocks = [][]modelStep{g.block().Draw(t, "body"), deferred.block().Draw(t, "deferred")}
	default:
		step.blocks = [][]modelStep{g.block().Draw(t, "body")}
	}
	return step
}

// modelUniform draws a number below n. Rapid favours small numbers, which would
// leave the later ops of a list almost untried.
func modelUniform(t *rapid.T, n int) int {
	v := 0
	for range 8 {
		v *= 2
		if rapid.Bool().Draw(t, "bit") {
			v++
		}
	}
	return v % n
}

func modelListing(block []modelStep, indent string) string {
	var text strings.Builder
	for _, step := range block {
		fmt.Fprintf(&text, "%s%s %v variant=%d", indent, step.op, step.delay, step.variant)
		for i, set := range []bool{step.thread, step.daemon, step.exposed, step.swallow, step.wrap} {
			if set {
				text.WriteString([]string{" thread", " daemon", " exposed", " swallow", " wrap"}[i])
			}
		}
		text.WriteString("\n")
		for _, inner := range step.blocks {
			fmt.Fprintf(&text, "%s{\n%s%s}\n", indent, modelListing(inner, indent+"    "), indent)
		}
	}
	return text.String()
}

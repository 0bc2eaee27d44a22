package brewvet

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
)

// summarizer is the first stage. It alone runs on a checked package's dependencies.
var summarizer = &analysis.Analyzer{
	Name:       "brewvetsummary",
	Doc:        "summarize what each function does to the fiber that calls it",
	Requires:   []*analysis.Analyzer{inspect.Analyzer},
	FactTypes:  []analysis.Fact{new(summary)},
	ResultType: reflect.TypeFor[*program](),
	Run:        summarizePackage,
}

// A summary says what calling a function can do. Its fields are exported for gob.
type summary struct {
	// These only ever grow, and so reach a fixed point on recursive code.
	Blocks       *trail // blocks its goroutine
	Parks        *trail // parks its fiber
	Unwinds      *trail // parks where a cancel would unwind through its caller
	Starts       bool   // starts a child in its caller's scope
	Pins         *trail // calls runtime.LockOSThread
	ResultBlocks *trail // returns a function that blocks
	Uses         []use
	Lends        []int // the parameters that it leaves in use by a child, a cleanup or an Outbox
	Feeds        []int // the parameters that are queues on which it sends

	// These are read off its own body, beforehand.
	Locks    bool  // returns holding a mutex
	Unlocks  bool  // releases a mutex that its caller holds
	Decides  []int // the parameters that are errors by which it chooses what to do
	Rethrows bool  // panics with its argument
	Swallows bool  // recovers and does not panic again

	Module string // the path of its module, in a fact
}

// AFact makes a summary an analysis.Fact.
func (*summary) AFact() {}

// A use says that a function calls one of its parameters, or a method of it.
// What that does is known only where the argument is.
type use struct {
	Param  int
	Rest   bool   // Param is variadic
	Method string // "" if the parameter itself is called
	Manner manner

	outer *types.Var // in place of Param, a parameter of an enclosing function
}

// A manner is the set of circumstances in which a call runs something.
type manner uint16

const inPlace manner = 0

const (
	onChild     manner = 1 << iota // on a new fiber
	onGoroutine                    // on a plain goroutine
	stored                         // at some other time, who knows where
	later                          // on this fiber, after the call has returned
	scoped                         // in a nested scope
	shielded                       // where no outer cancel reaches
	timed                          // in a scope with a cancel of its own, inside any shield
	locked                         // while a mutex is held
	recovered                      // under a recover that does not panic again
	parallel                       // on a goroutine or a worker that brew runs beside this one
	many                           // any number of times at once
	fromC                          // by C code, on its thread

	offWorker   = onGoroutine | stored
	outsideCall = offWorker | onChild | later
)

func (m manner) has(any manner) bool {
	return m&any != 0
}

// within gives the manner of something run in manner m by code run in manner outer.
func (m manner) within(outer manner) manner {
	if m.has(outsideCall) {
		outer &= outsideCall | parallel | many
	}
	if m.has(shielded) {
		outer &^= timed
	}
	return m | outer
}

// A trail is the chain of calls that leads to an operation.
type trail struct {
	Calls  []string
	Advice string // what to do instead
}

// from gives the trail that starts one call earlier. A long one loses its middle.
func (t *trail) from(call string) *trail {
	const head, longest = 4, 12
	if t == nil || call == "" {
		return t
	}
	calls := slices.Concat([]string{call}, t.Calls)
	if len(calls) > longest {
		calls = slices.Replace(calls, head, head+2, "...")
	}
	return &trail{Calls: calls, Advice: t.Advice}
}

func (t *trail) String() string {
	return strings.Join(t.Calls, " -> ")
}

func summarizePackage(pass *analysis.Pass) (any, error) {
	p := newProgram(pass)
	if inLibrary(p.pkg) {
		return p, nil
	}
	for _, fn := range p.funcs {
		fn.summary.Locks, fn.summary.Unlocks = p.lockBalance(fn)
		fn.summary.Decides = p.decidingParams(fn)
		fn.summary.Rethrows = p.rethrows(fn)
	}
	for _, fn := range p.funcs {
		fn.summary.Swallows = p.swallowingRecover(fn) != nil
	}
	p.reachFixedPoint()
	p.recordManners()

	isTrusted := trusted(pass)
	for obj, fn := range p.declared {
		fact := fn.summary
		if isTrusted {
			fact = summary{Uses: fact.Uses}
		}
		if !reflect.ValueOf(fact).IsZero() {
			fact.Module = p.module
			pass.ExportObjectFact(obj, &fact)
		}
	}
	return p, nil
}

// reachFixedPoint summarizes each function, and again whenever a summary that
// it was built on has grown.
func (p *program) reachFixedPoint() {
	queue := slices.Clone(p.funcs)
	settled := map[*function]bool{}
	for len(queue) > 0 {
		fn := queue[0]
		queue = queue[1:]
		settled[fn] = true
		before := fn.summary
		p.summarize(fn)
		if reflect.DeepEqual(before, fn.summary) {
			continue
		}
		for _, dependent := range fn.dependents {
			if settled[dependent] {
				settled[dependent] = false
				queue = append(queue, dependent)
			}
		}
		fn.dependents = nil // each signs up again when it is next summarized
	}
}

func (p *program) summarize(fn *function) {
	r := resolver{program: p, dependent: fn}
	for _, s := range fn.steps {
		s.targets = r.targets(s)
	}
	sum := &fn.summary
	underLock := p.stepsUnderLock(fn)
	guard := swallowingDefer(fn)
	for _, s := range fn.steps {
		around := inPlace
		if underLock[s] != nil {
			around |= locked
		}
		if guard != nil && s.cur.Node().Pos() > guard.cur.Node().End() {
			around |= recovered
		}
		for _, t := range s.targets {
			if t.param != nil {
				p.addUse(fn, t, around)
			}
			if sum.Parks == nil && !t.manner.has(outsideCall) {
				sum.Parks = t.Parks
			}
			if sum.Unwinds == nil && !t.manner.has(outsideCall|shielded) {
				sum.Unwinds = t.Unwinds
			}
			sum.Starts = sum.Starts || t.Starts && !t.manner.has(outsideCall|scoped)
			// A child's body is reported where it is written. An ignore comment in a helper
			// speaks for all of its callers.
			reportedThere := t.manner.has(onChild) && t.body != nil && fiberParam(t.body.sig) != nil
			if (t.Blocks != nil || t.Pins != nil) && !t.manner.has(offWorker) && !reportedThere && !p.ignored[p.lineOf(t.at.Pos())] {
				keepFirst(&sum.Blocks, t.Blocks)
				keepFirst(&sum.Pins, t.Pins)
			}
		}
		p.addLends(fn, s)
	}
	p.addFeeds(fn)
	if returnsPlainFunc(fn.sig) {
		for _, result := range fn.results {
			for _, t := range r.resolve(result, "") {
				keepFirst(&sum.ResultBlocks, t.Blocks)
			}
		}
	}
}

// returnsPlainFunc reports whether sig's first result is a function that takes
// no fiber. One that does is checked where it is written.
func returnsPlainFunc(sig *types.Signature) bool {
	if sig.Results().Len() == 0 {
		return false
	}
	result, ok := sig.Results().At(0).Type().Underlying().(*types.Signature)
	return ok && fiberParam(result) == nil
}

func keepFirst(kept **trail, found *trail) {
	if *kept == nil {
		*kept = found
	}
}

func (p *program) addUse(fn *function, t target, around manner) {
	u := use{Rest: p.isVariadic(t.param), Method: t.method, Manner: t.manner.within(around)}
	if _, literal := fn.cur.Node().(*ast.FuncLit); p.owners[t.param] == fn {
		u.Param = slices.Index(slices.Collect(fn.sig.Params().Variables()), t.param)
	} else if literal {
		u.outer = t.param
	} else {
		return
	}
	if !slices.Contains(fn.summary.Uses, u) {
		fn.summary.Uses = append(fn.summary.Uses, u)
	}
}

// recordManners tells each function literal how it is run.
func (p *program) recordManners() {
	for _, fn := range p.funcs {
		for _, s := range fn.steps {
			for _, t := range s.targets {
				if t.body != nil {
					t.body.called = true
					t.body.manner |= t.manner
					t.body.inPlace = t.body.inPlace || !t.manner.has(onChild|scoped)
				}
			}
		}
	}
}

// summaryOf gives what is known so far of a function of any package.
func (p *program) summaryOf(fn *types.Func) summary {
	var inferred summary
	if inLibrary(fn.Pkg()) {
		return librarySummary(fn)
	} else if local := p.declared[fn]; local != nil {
		inferred = local.summary
	} else if fact := p.imported[fn]; fact != nil {
		inferred = *fact
		if fact.Module != p.module && fact.Blocks != nil && fiberParam(fn.Signature()) == nil {
			// The user cannot change how another module waits.
			inferred.Blocks = &trail{Calls: fact.Blocks.Calls, Advice: useBlocking}
		}
	}
	return withListed(fn, inferred)
}

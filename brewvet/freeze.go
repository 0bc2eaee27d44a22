package brewvet

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// checkFreeze reports code on a fiber that blocks its goroutine, and with it
// every other fiber of the worker.
func checkFreeze(c *checker) {
	c.eachOnFiber(func(s *step, t target) {
		if t.Blocks != nil {
			c.report(t.at, c.sleepOnFiber(s), "%s blocks every fiber of this worker; %s", t.Blocks, t.Blocks.Advice)
		}
	})
}

// eachOnFiber visits what is run on a fiber, as near to the fault as is known
// to be on one: it leaves out the targets whose own steps it visits.
func (p *program) eachOnFiber(visit func(*step, target)) {
	onFiber := map[*function]bool{}
	for _, fn := range p.funcs {
		onFiber[fn] = fiberParam(fn.sig) != nil || !fn.foreign() && slices.ContainsFunc(fn.steps, p.passesFiber)
	}
	// A literal comes after the function that it is written in.
	for _, fn := range p.funcs {
		for _, s := range fn.steps {
			for _, t := range s.targets {
				switch {
				case t.manner.has(offWorker) || !onFiber[fn] && !t.manner.has(onChild):
				case t.body != nil && s.cur.Contains(t.body.cur):
					onFiber[t.body] = true
				case !onFiber[t.body]:
					visit(s, t)
				}
			}
		}
	}
}

// passesFiber reports whether s is a call that is given a fiber, such as one
// kept in a field or captured.
func (p *program) passesFiber(s *step) bool {
	call := s.call()
	if call == nil {
		return false
	}
	return p.isFiber(p.receiver(call.Fun)) || slices.ContainsFunc(call.Args, p.isFiber)
}

func (p *program) isFiber(expr ast.Expr) bool {
	return expr != nil && fiberType.hasType(p.info.TypeOf(expr))
}

// sleepOnFiber turns time.Sleep into the fiber's Sleep.
func (p *program) sleepOnFiber(s *step) *analysis.SuggestedFix {
	fiber := p.fiberName(s.cur)
	if fiber == "" || !sleep.hasFunc(p.callee(s.call())) {
		return nil
	}
	return newFix("Sleep on the fiber", replace(s.call().Fun.Pos(), s.call().Fun.End(), fiber+".Sleep"))
}

package brewvet

import (
	"go/ast"
	"slices"
)

// checkSwallow reports a recover that would catch the panic by which a
// cancelled fiber unwinds, and not pass it on.
func checkSwallow(c *checker) {
	const advice = "use f.Contained, which stops panics and lets a cancel through, or panic again with the recovered value"
	for _, fn := range c.funcs {
		for _, s := range fn.steps {
			for _, t := range s.targets {
				if t.Unwinds != nil && t.manner.has(recovered) && !t.manner.has(shielded) {
					c.report(t.at, nil, "the recover in %s would swallow a cancel of %s; %s", s.targets[0].name, t.Unwinds, advice)
				}
			}
		}
		guard := swallowingDefer(fn)
		if guard == nil || fn.sheltered() {
			continue
		}
		at := guard.cur.Parent().Node()
		if literal := guard.targets[0].body; literal != nil && guard.cur.Contains(literal.cur) {
			at = c.swallowingRecover(literal)
		}
		for _, s := range fn.stepsAfter(guard.cur.Node()) {
			if unwinds := s.unwinds(); unwinds != nil {
				c.report(at, nil, "this recover would swallow a cancel of %s; %s", unwinds, advice)
			}
		}
	}
}

// swallowingDefer gives fn's first deferred call that ends any panic, or nil.
func swallowingDefer(fn *function) *step {
	for _, s := range fn.steps {
		if s.deferred() && len(s.targets) > 0 && s.targets[0].Swallows {
			return s
		}
	}
	return nil
}

// swallowingRecover gives fn's call of recover, unless fn may panic again.
func (p *program) swallowingRecover(fn *function) ast.Node {
	i := slices.IndexFunc(fn.steps, func(s *step) bool { return p.callsBuiltin(s.cur.Node(), "recover") })
	if i < 0 {
		return nil
	}
	for node := range ast.Preorder(fn.body) {
		if callee := p.callee(node); p.callsBuiltin(node, "panic") || callee != nil && p.summaryOf(callee).Rethrows {
			return nil
		}
	}
	return fn.steps[i].cur.Node()
}

// rethrows reports whether fn panics with one of its parameters.
func (p *program) rethrows(fn *function) bool {
	return slices.ContainsFunc(fn.steps, func(s *step) bool {
		return p.callsBuiltin(s.cur.Node(), "panic") && p.owners[p.variable(s.call().Args[0])] == fn
	})
}

package brewvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// checkDeferPark reports cleanup in a Go defer that a cancel can cut short: a park,
// which unwinds if the function was returning, and a call that is given the
// fiber's context, which has ended if the function was unwinding.
func checkDeferPark(c *checker) {
	for _, fn := range c.funcs {
		for _, s := range fn.interruptibleDefers() {
			var fix *analysis.SuggestedFix
			if c.canMoveToScope(fn, s) {
				fix = c.deferToScope(s)
			}
			for _, inner := range c.deferredSteps(s) {
				// The scope joins its children anyway.
				if unwinds := inner.unwinds(); unwinds != nil && !joins.hasFunc(c.callee(inner.cur.Node())) {
					c.report(s.cur.Parent().Node(), fix, "a cancel can interrupt %s in this defer; use f.Defer", unwinds)
				} else if c.needsLiveContext(inner) {
					c.report(s.cur.Parent().Node(), fix, "after a cancel, this defer gives %s a context that has ended; use f.Defer",
						inner.targets[0].name)
				}
			}
		}
	}
}

var detachers = namesIn("context", `WithoutCancel`)

// needsLiveContext reports whether s is a call of brewhttp.Do, or of Blocking with a
// function that uses the context that it is given.
func (p *program) needsLiveContext(s *step) bool {
	if callee := p.callee(s.cur.Node()); !blocking.hasFunc(callee) {
		return httpDo.hasFunc(callee)
	}
	work := lastArgument(s.call())
	fn := p.functionOf(work)
	if fn == nil {
		_, isNamed := p.object(work).(*types.Func)
		return isNamed
	}
	for _, mention := range p.mentions[fn.sig.Params().At(0)] {
		if !detachers.hasFunc(p.callee(mention.Parent().Node())) {
			return true
		}
	}
	return false
}

// canMoveToScope reports whether the deferred call s would run at the same point if the
// scope ran it: fn is the body of a scope, and has no other cleanup and no child.
func (p *program) canMoveToScope(fn *function, s *step) bool {
	if !fn.manner.has(onChild|scoped) || p.fiberName(s.cur) == "" || p.calledInPlace(fn) {
		return false
	}
	return !slices.ContainsFunc(fn.steps, func(other *step) bool {
		return other != s && other.deferred() || slices.ContainsFunc(other.targets, func(t target) bool {
			return len(t.Lends) > 0 || t.manner.has(later)
		})
	})
}

// calledInPlace reports whether some call may run fn in the caller's own scope.
func (p *program) calledInPlace(fn *function) bool {
	if decl, ok := fn.cur.Node().(*ast.FuncDecl); ok && decl.Name.IsExported() {
		return true
	}
	return fn.inPlace
}

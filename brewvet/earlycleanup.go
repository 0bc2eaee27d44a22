package brewvet

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

var (
	releasesReceiver = regexp.MustCompile(`^(?i:close|release|free|destroy|disconnect|rollback|flush|stop|shutdown)$`)
	releasesArgument = regexp.MustCompile(`^(?i:close|release|free)`)
	standardReleases = newNameSet(map[string]string{"os": `Remove|RemoveAll`, "sync": `Pool\.Put`})

	// Methods of something that runs until it is closed.
	serviceLoops = regexp.MustCompile(`^(?i:accept|(listenAnd)?serve|run|loop|stop|shutdown)$`)

	joins       = namesIn(brewPath, `Child\.(Join|Done)|Group\.(WaitAll|CancelAll|Next|NextEvent)`)
	receives    = regexp.MustCompile(`^(Wait|Recv|RecvBatch|All|Opened|Closed|(Recv|Next)?Event)$`)
	signalTypes = namesIn(brewPath, `Gate|Future`)
	newFuture   = namesIn(brewPath, `NewFuture`)
)

// checkEarlyCleanup reports a Go defer that releases something which a later child,
// cleanup or Outbox still uses. The defer runs when its function returns, and the scope
// joins, runs or flushes those only after that.
func checkEarlyCleanup(c *checker) {
	for _, fn := range c.funcs {
		for _, s := range fn.steps {
			if !s.deferred() {
				continue
			}
			for _, resource := range c.released(s) {
				if c.usedTooLate(fn, s, resource) {
					c.report(s.cur.Parent().Node(), c.deferToScope(s),
						"this defer releases %s while a child, a cleanup or an Outbox of the scope still needs it; use f.Defer",
						types.ExprString(resource))
				}
			}
		}
	}
}

// released gives what a deferred call closes or releases.
func (p *program) released(deferred *step) []ast.Expr {
	var resources []ast.Expr
	for _, s := range p.deferredSteps(deferred) {
		if s.call() == nil {
			continue
		}
		fun := p.origin(s.call().Fun)
		fn, ok := p.object(fun).(*types.Func)
		switch {
		case !ok:
		case p.receiver(fun) != nil && releasesReceiver.MatchString(fn.Name()):
			resources = append(resources, p.receiver(fun))
		case standardReleases.has(fn) || releasesArgument.MatchString(fn.Name()) && len(s.call().Args) == 1:
			resources = append(resources, s.call().Args[0])
		}
	}
	return resources
}

func (p *program) usedTooLate(fn *function, deferred *step, resource ast.Expr) bool {
	parks := func(s *step) bool { return s.parks() != nil }
	return slices.ContainsFunc(fn.stepsAfter(deferred.cur.Node()), func(start *step) bool {
		if !p.leavesInUse(fn, start, resource) && !p.closureLeavesInUse(fn, start, resource) {
			return false
		}
		// Closing a listener or a service is how its loop is ended, provided
		// that the loop has had a chance to run.
		return !p.isService(resource) || !slices.ContainsFunc(fn.stepsAfter(start.cur.Node()), parks)
	})
}

func (p *program) isService(resource ast.Expr) bool {
	t := p.info.TypeOf(resource)
	if queueTypes.hasType(t) {
		return false
	}
	return slices.ContainsFunc(typeutil.IntuitiveMethodSet(t, nil), func(method *types.Selection) bool {
		return serviceLoops.MatchString(method.Obj().Name())
	})
}

// addLends adds to fn's summary the parameters that s leaves in use by a child.
func (p *program) addLends(fn *function, s *step) {
	if len(s.targets) == 0 || len(s.targets[0].Lends) == 0 {
		return
	}
	for i := range fn.sig.Params().Len() {
		mentions := p.mentions[fn.sig.Params().At(i)]
		if len(mentions) > 0 && !slices.Contains(fn.summary.Lends, i) && p.leavesInUse(fn, s, mentions[0].Node().(ast.Expr)) {
			fn.summary.Lends = append(fn.summary.Lends, i)
		}
	}
}

// leavesInUse reports whether s starts a child that uses resource and that fn
// does not wait for.
func (p *program) leavesInUse(fn *function, s *step, resource ast.Expr) bool {
	if s.call() == nil || len(s.targets) == 0 {
		return false
	}
	lent := slices.ContainsFunc(s.targets[0].Lends, func(i int) bool {
		arg := nth(p.arguments(s.call()), i)
		return arg != nil && p.uses(s.cur.Child(arg), resource, map[*types.Var]bool{})
	})
	return lent && !p.joined(s) && !p.awaited(fn, s, s) && !p.flushed(s)
}

// flushed reports whether start makes an Outbox that may be flushed: here, or by code
// that is given it.
func (p *program) flushed(start *step) bool {
	if !newOutbox.hasFunc(p.callee(start.call())) {
		return false
	}
	name := assignedTo(start.cur)
	return name == nil || slices.ContainsFunc(p.mentions[p.variable(name)], func(mention inspector.Cursor) bool {
		method, ok := mention.Parent().Node().(*ast.SelectorExpr)
		return !ok || method.Sel.Name == "Flush"
	})
}

// closureLeavesInUse is leavesInUse for a closure of fn that s runs in fn's own scope.
func (p *program) closureLeavesInUse(fn *function, s *step, resource ast.Expr) bool {
	return slices.ContainsFunc(s.targets, func(t target) bool {
		if t.body == nil || t.body == fn || !fn.cur.Contains(t.body.cur) || t.manner.has(outsideCall|scoped) {
			return false
		}
		return slices.ContainsFunc(t.body.steps, func(start *step) bool {
			return p.leavesInUse(t.body, start, resource) && !p.awaited(fn, s, start)
		})
	})
}

// joined reports whether the Child that start gives, or the Group that it is
// given, is joined or passed to a helper that may join it.
func (p *program) joined(start *step) bool {
	handles := []inspector.Cursor{start.cur}
	for _, expr := range append([]ast.Expr{p.receiver(p.origin(start.call().Fun))}, start.call().Args...) {
		if expr != nil && p.isHandle(expr) {
			handles = append(handles, p.mentions[p.variable(expr)]...)
		}
	}
	if name := assignedTo(start.cur); name != nil && p.isHandle(start.call()) {
		handles = append(handles, p.mentions[p.variable(name)]...)
	}
	return slices.ContainsFunc(handles, func(handle inspector.Cursor) bool {
		switch parent := handle.Parent(); handle.ParentEdgeKind() {
		case edge.SelectorExpr_X:
			return joins.has(p.object(parent.Node().(ast.Expr)))
		case edge.CallExpr_Args, edge.CompositeLit_Elts:
			return parent != start.cur && p.isHandle(handle.Node().(ast.Expr))
		}
		return false
	})
}

// awaited reports whether fn goes on, after s, to wait at a gate, a future or a
// queue that the child of start shares, which is taken to be its word that it is done.
func (p *program) awaited(fn *function, s, start *step) bool {
	for cur := range start.cur.Preorder((*ast.Ident)(nil)) {
		signal := p.signalOf(p.variable(cur.Node().(*ast.Ident)))
		for _, mention := range p.mentions[signal] {
			if fn.cur.Contains(mention) && mention.Node().Pos() > s.cur.Node().End() && p.waitsAt(fn, mention) {
				return true
			}
		}
	}
	return false
}

// signalOf gives the gate, future or queue that v is or resolves, or nil.
func (p *program) signalOf(v *types.Var) *types.Var {
	if v == nil {
		return nil
	}
	if signalTypes.hasType(v.Type()) || queueTypes.hasType(v.Type()) {
		return v
	}
	if name, ok := p.root.FindByPos(v.Pos(), v.Pos()+1); ok && name.ParentEdgeKind() == edge.AssignStmt_Lhs {
		if made := name.Parent().Node().(*ast.AssignStmt); newFuture.hasFunc(p.callee(made.Rhs[0])) {
			return p.variable(made.Lhs[0])
		}
	}
	return nil
}

// waitsAt reports whether fn's own fiber waits at the signal that mention names,
// or passes it to a helper that may.
func (p *program) waitsAt(fn *function, mention inspector.Cursor) bool {
	for closure := range p.enclosing(mention) {
		if closure == fn {
			break
		}
		if closure.foreign() || closure.manner.has(later) {
			return false
		}
	}
	if mention.ParentEdgeKind() == edge.SelectorExpr_Sel {
		mention = mention.Parent()
	}
	switch parent := mention.Parent().Node(); mention.ParentEdgeKind() {
	case edge.SelectorExpr_X:
		return receives.MatchString(parent.(*ast.SelectorExpr).Sel.Name)
	case edge.CallExpr_Args:
		return slices.ContainsFunc(parent.(*ast.CallExpr).Args, p.isFiber) && !p.passedToSender(mention)
	}
	return false
}

// deferToScope turns the defer into a call of f.Defer, where that changes only
// when it runs: it reads no variable that changes, sets no result, recovers nothing.
func (p *program) deferToScope(s *step) *analysis.SuggestedFix {
	const message = "Defer it to the end of the scope"
	fiber := p.fiberName(s.cur)
	if fiber == "" {
		return nil
	}
	for node := range ast.Preorder(s.call()) {
		ident, ok := node.(*ast.Ident)
		if p.callsBuiltin(node, "recover") || ok && p.mayChange(p.variable(ident)) {
			return nil
		}
	}
	statement, call := s.cur.Parent().Node(), s.call()
	if sig, ok := p.info.TypeOf(call.Fun).(*types.Signature); ok && sig.Params().Len() == 0 && sig.Results().Len() == 0 {
		return newFix(message, replace(statement.Pos(), call.Pos(), fiber+".Defer("), replace(call.Lparen, call.End(), ")"))
	}
	return newFix(message, replace(statement.Pos(), call.Pos(), fiber+".Defer(func() { "), insert(call.End(), " })"))
}

// mayChange reports whether v is a result, or may be given a new value.
func (p *program) mayChange(v *types.Var) bool {
	return v != nil && (v.Kind() == types.ResultVar || slices.ContainsFunc(p.mentions[v], func(mention inspector.Cursor) bool {
		return isAssigned(mention) || mention.ParentEdgeKind() == edge.SelectorExpr_Sel && isAssigned(mention.Parent())
	}))
}

package brewvet

// The part of the escape rule that is about values which end with their scope.

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var (
	// scopeBound lists the calls whose result stops working when the innermost scope exits.
	scopeBound = newNameSet(map[string]string{
		brewPath: `FromChan`,
		netPath:  `NewOutbox`,
		kitPath:  `NewFlight|NewShards|Topic\.Subscribe`,
	})
	// briefScopes lists the calls whose callback is a scope for one piece of work.
	briefScopes = newNameSet(map[string]string{brewPath: `(Fiber\.)?Timeout`, kitPath: `Retry|On|OnContext`})
)

// checkScopeBound reports a value that is made in a brief scope, and kept for later.
func checkScopeBound(c *checker) {
	for _, fn := range c.funcs {
		opener := c.callee(fn.cur.Parent().Node())
		if !briefScopes.hasFunc(opener) {
			continue
		}
		for _, s := range fn.steps {
			if maker := c.callee(s.cur.Node()); scopeBound.hasFunc(maker) && c.keptPast(fn, s) {
				c.report(s.cur.Node(), nil, "what %s returns ends with the scope of %s, and is kept for later; make it outside that scope",
					displayName(maker), displayName(opener))
			}
		}
	}
}

// keptPast reports whether the result of s is returned by fn, or stored for use after fn.
func (p *program) keptPast(fn *function, s *step) bool {
	if slices.ContainsFunc(fn.results, func(result ast.Expr) bool { return p.origin(result) == s.cur.Node() }) {
		return true
	}
	if s.cur.ParentEdgeKind() != edge.AssignStmt_Rhs {
		return false
	}
	place := s.cur.Parent().Node().(*ast.AssignStmt).Lhs[s.cur.ParentEdgeIndex()]
	root := p.rootOf(place)
	if root != nil && p.owners[root] == fn { // a shard's state, from which a cleanup may take it out again
		return !slices.ContainsFunc(fn.steps, func(s *step) bool { return s.deferred() || cleanups.hasFunc(p.callee(s.cur.Node())) })
	}
	return isLocal(root) && slices.ContainsFunc(p.mentions[root], func(mention inspector.Cursor) bool {
		selector, _ := mention.Parent().Node().(*ast.SelectorExpr)
		isOtherField := selector != nil && p.variable(selector) != nil && p.variable(selector) != p.variable(place)
		return mention.Node().Pos() > fn.body.End() && !isOtherField
	})
}

// checkClosedBody reports a read of a body that brewhttp.Do opened in a nested scope or
// a child, whose exit has closed it.
func checkClosedBody(c *checker) {
	var reads []inspector.Cursor
	for cur := range c.root.Preorder((*ast.Ident)(nil), (*ast.CallExpr)(nil)) {
		response := cur.Node().(ast.Expr)
		if !c.info.Types[response].IsValue() || !httpResponse.hasType(c.firstType(response)) {
			continue
		}
		if bodyOwner(cur.Parent().Node()) != nil && isAssigned(cur.Parent()) {
			return // the package replaces bodies, perhaps with a copy
		}
		if c.readsBody(cur) && c.openedInEndedScope(cur, c.origin(response)) {
			reads = append(reads, cur)
		}
	}
	for _, cur := range reads {
		c.report(cur.Node(), nil, "the scope that called brewhttp.Do has ended, and has closed this body; read it inside that scope")
	}
}

// openedInEndedScope reports whether made, the origin of a response that is used at
// cur, is a call of brewhttp.Do in an inner scope, or a call that returns one from there.
func (p *program) openedInEndedScope(cur inspector.Cursor, made ast.Expr) bool {
	call, ok := made.(*ast.CallExpr)
	if !ok || p.callee(call) == nil {
		return false
	}
	if httpDo.hasFunc(p.callee(call)) {
		at, _ := p.root.FindByPos(call.Pos(), call.End())
		opener := p.innermost(at)
		return opener != nil && opener.manner.has(scoped|onChild) && !opener.cur.Contains(cur)
	}
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		fn := p.functionOf(arg)
		return fn != nil && fn.manner.has(scoped|onChild) && slices.ContainsFunc(fn.results, p.comesFromDo)
	})
}

// comesFromDo reports whether response is made by brewhttp.Do, directly or in helpers
// of this package.
func (p *program) comesFromDo(response ast.Expr) bool {
	responses := []ast.Expr{response}
	for range maxHops {
		var earlier []ast.Expr
		for _, response := range responses {
			maker := p.callee(p.origin(response))
			if httpDo.hasFunc(maker) {
				return true
			}
			if helper := p.declared[maker]; helper != nil {
				earlier = append(earlier, helper.results...)
			}
		}
		responses = earlier
	}
	return false
}

package brewvet

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

var (
	endlessContexts = namesIn("context", `Background|TODO`)
	fiberContext    = namesIn(brewPath, `Fiber\.Context`)
	requestContext  = namesIn("net/http", `Request\.Context`)

	// outlastCancel matches the calls that are given another context on purpose: they
	// must complete, or their result lives longer than the call.
	outlastCancel = regexp.MustCompile(`^(?i:begin|commit|rollback|close|release|shutdown|stop|flush|unlock)`)
)

// checkOuterContext reports a Blocking function that ignores its context and passes on
// another. A cancel of the fiber waits for the function, and would not interrupt it.
func checkOuterContext(c *checker) {
	for _, fn := range c.funcs {
		for _, s := range fn.steps {
			if !blocking.hasFunc(c.callee(s.cur.Node())) || c.inCleanup(s.cur) {
				continue
			}
			work := c.literalOf(lastArgument(s.call()))
			if work == nil || len(c.mentions[work.sig.Params().At(0)]) > 0 {
				continue
			}
			for _, inner := range work.steps {
				if arg := c.contextArgument(inner); arg != nil && c.missesCancel(s.cur, work, arg, 0) {
					c.report(arg, c.useOwnContext(work, arg),
						"a cancel or a timeout of the fiber does not end %s; use the context that Blocking passes", types.ExprString(arg))
				}
			}
		}
	}
}

// inCleanup reports whether the code at cur is deferred or shielded.
func (p *program) inCleanup(cur inspector.Cursor) bool {
	for outer := range cur.Enclosing((*ast.FuncLit)(nil), (*ast.DeferStmt)(nil)) {
		fn := p.byNode[outer.Node()]
		if fn == nil || fn.sheltered() {
			return true
		}
		if fn.manner.has(timed | onChild) {
			break
		}
	}
	return false
}

// contextArgument gives the context that s passes to a call which ought to follow a
// cancel, or nil. Such a call can fail.
func (p *program) contextArgument(s *step) ast.Expr {
	callee := p.callee(s.cur.Node())
	if callee == nil || s.deferred() || s.launched() || outlastCancel.MatchString(callee.Name()) ||
		!slices.ContainsFunc(typesOf(callee.Signature().Results()), carriesError) {
		return nil
	}
	if first := nth(s.call().Args, 0); first != nil && contextType.hasType(p.info.TypeOf(first)) {
		return first
	}
	return nil
}

var contextDerivers = namesIn("context", `With(Cancel|Deadline|Timeout|Value)(Cause)?`)

// missesCancel reports whether ctx is seen not to end when the scope around the call of
// Blocking at cur is cancelled.
func (p *program) missesCancel(cur inspector.Cursor, work *function, ctx ast.Expr, hops int) bool {
	if ctx == nil || hops > maxHops {
		return false
	}
	// A context of the fiber is as good as Blocking's, unless a scope has been opened since.
	scopeSince := func(v *types.Var) bool {
		return isLocal(v) && !work.declares(v) &&
			p.between(cur, v, func(fn *function) bool { return fn.manner.has(scoped | onChild) }) != nil
	}
	if call, ok := ast.Unparen(ctx).(*ast.CallExpr); ok {
		switch maker := p.callee(call); {
		case requestContext.hasFunc(maker):
			// It is the context of the handler's own scope.
			request := p.variable(p.receiver(call.Fun))
			return scopeSince(request) || p.owners[request] != nil && p.owners[request].manner.has(timed)
		case contextDerivers.hasFunc(maker):
			return p.missesCancel(cur, work, call.Args[0], hops+1)
		default:
			return endlessContexts.hasFunc(maker)
		}
	}
	v := p.variable(ctx)
	values := p.values[v]
	switch {
	case v == nil || slices.ContainsFunc(values, func(value ast.Expr) bool { return detachers.hasFunc(p.callee(value)) }):
		return false
	case scopeSince(v) || !isLocal(v):
		return true
	case len(values) == 0:
		return p.owners[v] != nil // a parameter, which nothing ties to this fiber
	}
	return !slices.ContainsFunc(values, func(value ast.Expr) bool { return !p.missesCancel(cur, work, value, hops+1) })
}

// useOwnContext puts work's own context in place of one that has no values and no
// deadline that it lacks.
func (p *program) useOwnContext(work *function, ctx ast.Expr) *analysis.SuggestedFix {
	const message = "Use Blocking's context"
	own := work.sig.Params().At(0)
	if maker := p.callee(p.origin(ctx)); !endlessContexts.hasFunc(maker) && !fiberContext.hasFunc(maker) {
		return nil
	}
	// An outer variable that loses its last use would no longer compile.
	if v := p.variable(ctx); v != nil && !slices.ContainsFunc(p.mentions[v], func(m inspector.Cursor) bool { return !work.cur.Contains(m) }) {
		return nil
	}
	if own.Name() != "" && own.Name() != "_" {
		if !p.visible(own, ctx.Pos()) {
			return nil
		}
		return newFix(message, replace(ctx.Pos(), ctx.End(), own.Name()))
	}
	if ident, ok := ctx.(*ast.Ident); ok && !work.declares(p.variable(ident)) {
		return newFix(message, nameParam(work, own, ident.Name))
	}
	for node := range ast.Preorder(work.body) {
		if ident, ok := node.(*ast.Ident); ok && ident.Name == "ctx" || p.variable(ctx) != nil {
			return nil
		}
	}
	return newFix(message, nameParam(work, own, "ctx"), replace(ctx.Pos(), ctx.End(), "ctx"))
}

package brewvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// checkWrongFiber reports a *Fiber, or a value that will use one, that crosses
// to a child, a Blocking function or a goroutine.
func checkWrongFiber(c *checker) {
	const offFiber = "take what you need from the fiber first (f.Context, f.Canceler), or start a child instead"
	for capture := range c.captures() {
		checkStreamOwner(c, capture)
		checkWorkerOwner(c, capture)
		if capture.cur.ParentEdgeKind() == edge.AssignStmt_Lhs || !c.needsFiber(capture.ident, 0) {
			continue
		}
		name := capture.ident.Name
		switch {
		case fiberParam(capture.closure.sig) == nil && !capture.closure.manner.has(onChild):
			c.report(capture.ident, nil, "%s belongs to a fiber, and this code runs on a plain goroutine; %s", name, offFiber)
		case fiberType.hasType(c.info.TypeOf(capture.ident)):
			c.report(capture.ident, c.useOwnFiber(capture), "%s is an outer fiber; use the one that this child is given", name)
		default:
			c.report(capture.ident, nil, "%s uses an outer fiber; make it here, with the one that this child is given", name)
		}
	}
	checkKeptFibers(c)
	checkOthersFibers(c)
	for _, value := range c.handovers() {
		if c.needsFiber(value, 0) {
			c.report(value, nil, "%s belongs to this fiber, and is handed to another or to a goroutine; %s", types.ExprString(value), offFiber)
		}
	}
}

// needsFiber reports whether expr is a fiber, or something made from one that
// uses it later: a method value, a stream, an iterator or a closure.
func (p *program) needsFiber(expr ast.Expr, hops int) bool {
	if hops > maxHops {
		return false
	}
	if fiberType.hasType(p.info.TypeOf(expr)) {
		return true
	}
	switch expr := p.origin(expr).(type) {
	case *ast.SelectorExpr:
		receiver := p.receiver(expr)
		return receiver != nil && p.needsFiber(receiver, hops+1)
	case *ast.CallExpr:
		if wrappers.hasFunc(p.callee(expr)) {
			return slices.ContainsFunc(expr.Args, func(arg ast.Expr) bool { return p.needsFiber(arg, hops+1) })
		}
		return fiberBound.hasFunc(p.callee(expr))
	case *ast.FuncLit:
		// A foreign closure is reported from the inside.
		return !p.byNode[expr].foreign() && p.capturesA(fiberType, p.byNode[expr])
	}
	return false
}

// useOwnFiber changes the mention to the child's own fiber, or, if that has no
// name, gives it the outer one's.
func (p *program) useOwnFiber(c capture) *analysis.SuggestedFix {
	const message = "Use the child's own fiber"
	own := fiberParam(c.closure.sig)
	switch {
	case own == nil:
		return nil
	case own.Name() == "_" || own.Name() == "" && c.closure.sig.Params().Len() == 1:
		return newFix(message, nameParam(c.closure, own, c.ident.Name))
	case p.visible(own, c.ident.Pos()):
		return newFix(message, replace(c.ident.Pos(), c.ident.End(), own.Name()))
	}
	return nil
}

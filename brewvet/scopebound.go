package brewvet

// Values of the library that are tied to a scope, a fiber or a worker, beyond handles
// and fibers themselves.

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkClosedBody reports a read of a body that brewhttp.Do opened in a nested scope or
// a child, whose exit has closed it.
func checkClosedBody(c *checker) {
	for cur := range c.root.Preorder((*ast.SelectorExpr)(nil)) {
		response := bodyOwner(cur.Node())
		if response == nil || !httpResponse.hasType(c.info.TypeOf(response)) || !movesData(cur) {
			continue
		}
		if c.openedInEndedScope(cur, c.origin(response)) {
			c.report(cur.Node(), nil, "the scope that called brewhttp.Do has ended, and has closed this body; read it inside that scope")
		}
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
	return inLibrary(p.callee(call).Pkg()) && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		fn := p.functionOf(arg)
		return fn != nil && slices.ContainsFunc(fn.results, p.comesFromDo)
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

// movesData reports whether the stream at cur is passed on, or has a method called that
// reads or writes.
func movesData(cur inspector.Cursor) bool {
	if method, ok := cur.Parent().Node().(*ast.SelectorExpr); ok {
		return transfers.MatchString(method.Sel.Name)
	}
	return cur.ParentEdgeKind() == edge.CallExpr_Args
}

var (
	workerTypes = newNameSet(map[string]string{brewPath: `Spawner`, netPath: `Outbox`})
	workerRand  = namesIn(brewPath, `Fiber\.Rand`)
)

// checkOwner reports a capture of a stream of brewhttp by a child, and of something that
// belongs to a worker by code that runs off that worker.
func checkOwner(c *checker, capture capture) {
	v := c.variable(capture.ident)
	stream := capture.cur
	if bodyOwner(stream.Parent().Node()) != nil {
		stream = stream.Parent()
	}
	isStream := c.isHandlerStream(stream.Node().(ast.Expr)) || stream != capture.cur && httpDo.hasFunc(c.callee(c.origin(capture.ident)))
	if isStream && capture.closure.manner.has(onChild) && movesData(stream) {
		c.report(stream.Node(), nil, "%s belongs to an outer fiber; use it there, and pass this child the data",
			types.ExprString(stream.Node().(ast.Expr)))
	}
	ofWorker := workerTypes.hasType(v.Type()) || workerRand.hasFunc(c.callee(c.origin(capture.ident)))
	offWorker := func(fn *function) bool { return fn.manner.has(parallel | onGoroutine) }
	if ofWorker && capture.cur.ParentEdgeKind() == edge.SelectorExpr_X && c.between(capture.cur, v, offWorker) != nil &&
		capture.cur.Parent().Node().(*ast.SelectorExpr).Sel.Name != "SameWorker" {
		c.report(capture.ident, nil, "%s belongs to a worker, and this code runs off that worker; use it on one of the worker's fibers", v.Name())
	}
}

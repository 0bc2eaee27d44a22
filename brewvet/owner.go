package brewvet

// The part of the wrongfiber rule that is about values which belong to a fiber or to a
// worker, and about fibers that are kept in fields.

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkStreamOwner reports a child that uses a stream of brewhttp's which is its parent's.
func checkStreamOwner(c *checker, capture capture) {
	if !capture.closure.manner.has(onChild) {
		return
	}
	hasBody := c.handlerParam(capture.ident, httpRequest) || httpDo.hasFunc(c.callee(c.origin(capture.ident)))
	const message = "%s belongs to an outer fiber; use it there, and pass this child the data"
	if hasBody && c.readsBody(capture.cur) {
		c.report(capture.ident, nil, message, capture.ident.Name+".Body")
	} else if c.handlerParam(capture.ident, httpWriter) && movesData(capture.cur) {
		c.report(capture.ident, nil, message, capture.ident.Name)
	}
}

var (
	workerTypes = newNameSet(map[string]string{brewPath: `Spawner`, netPath: `Outbox`})
	workerRand  = namesIn(brewPath, `Fiber\.Rand`)
)

// checkWorkerOwner reports a call, off a worker, of a method of something that is that worker's.
func checkWorkerOwner(c *checker, capture capture) {
	v := c.variable(capture.ident)
	method, ok := capture.cur.Parent().Node().(*ast.SelectorExpr)
	if !ok || method.Sel.Name == "SameWorker" || !workerTypes.hasType(v.Type()) && !workerRand.hasFunc(c.callee(c.origin(capture.ident))) {
		return
	}
	if c.between(capture.cur, v, func(fn *function) bool { return fn.manner.has(parallel | onGoroutine) }) != nil {
		c.report(capture.ident, nil, "%s belongs to a worker, and this code runs off that worker; use it on one of the worker's fibers", v.Name())
	}
}

// checkKeptFibers reports a child or a goroutine that uses the fiber in a struct which
// was made before it began: one that it captures, or its receiver.
func checkKeptFibers(c *checker) {
	var structs []inspector.Cursor
	for capture := range c.captures() {
		if capture.closure.manner.has(onChild | onGoroutine) {
			structs = append(structs, capture.cur)
		}
	}
	for _, fn := range c.funcs {
		if fn.manner.has(onChild) && !fn.inPlace {
			structs = append(structs, c.mentions[fn.sig.Recv()]...)
		}
	}
	for _, cur := range structs {
		name := cur.Node().(*ast.Ident)
		fields := structOf(c.info.TypeOf(name))
		if fields == nil {
			continue
		}
		for field := range fields.Fields() {
			if fiberType.hasType(field.Type()) && !c.mayChange(field.Origin()) && c.selects(cur, field.Origin(), map[*function]bool{}) {
				c.report(name, nil, "this uses %s.%s, which is an outer fiber; pass the running fiber instead", name.Name, field.Name())
			}
		}
	}
}

// selects reports whether the struct at cur has field selected, there or in the methods
// that are called on it.
func (p *program) selects(cur inspector.Cursor, field *types.Var, seen map[*function]bool) bool {
	if cur.ParentEdgeKind() != edge.SelectorExpr_X {
		return false
	}
	selector := cur.Parent().Node().(ast.Expr)
	method := p.functionOf(selector)
	if method == nil || seen[method] {
		return p.variable(selector) == field
	}
	seen[method] = true
	return slices.ContainsFunc(p.mentions[method.sig.Recv()], func(mention inspector.Cursor) bool {
		return p.selects(mention, field, seen)
	})
}

// checkOthersFibers reports a loop that has a fiber of its own, and acts as the fiber
// that each element keeps.
func checkOthersFibers(c *checker) {
	for cur := range c.root.Preorder((*ast.RangeStmt)(nil)) {
		loop := cur.Node().(*ast.RangeStmt)
		for _, mention := range slices.Concat(c.mentions[c.variable(loop.Key)], c.mentions[c.variable(loop.Value)]) {
			field, ok := mention.Parent().Node().(*ast.SelectorExpr)
			use := mention.Parent().ParentEdgeKind()
			if ok && c.isFiber(field) && (use == edge.CallExpr_Args || use == edge.SelectorExpr_X) && c.fiberName(mention) != "" {
				c.report(field, nil, "%s is not the running fiber; use %s", types.ExprString(field), c.fiberName(mention))
			}
		}
	}
}

package brewvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// containers lists the standard functions that keep an argument of any type.
var containers = newNameSet(map[string]string{
	"container/heap": `Push`,
	"container/list": `List\.(Push|Insert)\w+`,
	"context":        `WithValue`,
	"slices":         `Insert|Replace`,
	"sync":           `Map\.\w*(Store|Swap)|Pool\.Put`,
	"sync/atomic":    `\w+\.\w*(Store|Swap)`,
})

// checkEscape reports a Child or a Group that is anywhere but in the local
// variables and parameters of its own fiber.
func checkEscape(c *checker) {
	const (
		keepLocal = "keep it in a local variable, collect children in a Group, and store a Canceler to stop one from afar"
		shareLess = "give that code a Canceler, an event or a Spawner instead"
	)
	for cur := range c.root.Preorder() {
		switch node := cur.Node().(type) {
		case *ast.Field:
			if cur.Parent().ParentEdgeKind() == edge.StructType_Fields && holdsHandle(c.info.TypeOf(node.Type)) {
				c.report(node, nil, "a field can keep a Child or Group past its scope; %s", keepLocal)
			}
		case *ast.ReturnStmt:
			if len(node.Results) == 0 && c.returnsHandle(cur) {
				c.report(node, nil, "a Child or Group is returned, and may outlive its scope; %s", keepLocal)
			}
			for _, result := range node.Results {
				if c.closesOverOwnHandle(c.innermost(cur), result) {
					c.report(result, nil, "this closure is returned with a Child or Group in it, which may outlive its scope; %s", keepLocal)
				}
			}
		case *ast.FuncLit:
			if isStored(cur) && !c.byNode[node].foreign() && c.capturesA(handleTypes, c.byNode[node]) {
				c.report(node, nil, "this closure is stored with a Child or Group in it, which may outlive its scope; %s", keepLocal)
			}
		case ast.Expr:
			if global, ok := c.defined(node).(*types.Var); ok && global.Kind() == types.PackageVar && holdsHandle(global.Type()) {
				c.report(node, nil, "a global can keep a Child or Group past its scope; %s", keepLocal)
			} else if !c.isHandle(node) {
				continue
			} else if how := c.escapes(cur); how != "" {
				c.report(node, nil, "a Child or Group is %s, and may outlive its scope; %s", how, keepLocal)
			}
		}
	}
	checkScopeBound(c)
	checkClosedBody(c)
	for capture := range c.captures() {
		if c.isHandle(capture.ident) {
			c.report(capture.ident, nil, "%s is captured by another fiber or a goroutine, and only its own fiber may use it; %s",
				capture.ident.Name, shareLess)
		}
	}
	for _, value := range c.handovers() {
		if c.isHandle(value) {
			c.report(value, nil, "a Child or Group is handed to another fiber or a goroutine, and only its own fiber may use it; %s", shareLess)
		}
	}
}

// isStored reports whether the value at cur is assigned to a field or an element.
func isStored(cur inspector.Cursor) bool {
	return cur.ParentEdgeKind() == edge.AssignStmt_Rhs && assignedTo(cur) == nil
}

// defined gives the object that expr declares, if it is such a name.
func (p *program) defined(expr ast.Expr) types.Object {
	ident, _ := expr.(*ast.Ident)
	return p.info.Defs[ident]
}

// holdsHandle reports whether t is a Child or a Group, or a collection of them.
func holdsHandle(t types.Type) bool {
	parts := []types.Type{t}
	for range maxHops {
		var inner []types.Type
		for _, part := range parts {
			if handleTypes.hasType(part) {
				return true
			}
			switch part := types.Unalias(part).(type) {
			case *types.Map:
				inner = append(inner, part.Key(), part.Elem())
			case interface{ Elem() types.Type }:
				inner = append(inner, part.Elem())
			case *types.Named:
				inner = slices.AppendSeq(append(inner, part.Underlying()), part.TypeArgs().Types())
			}
		}
		parts = inner
	}
	return false
}

// isHandle reports whether expr's value is a Child or a Group, or is one in
// disguise: an interface or a method value.
func (p *program) isHandle(expr ast.Expr) bool {
	if !p.info.Types[expr].IsValue() {
		return false
	}
	if handleTypes.hasType(p.info.TypeOf(expr)) {
		return true
	}
	expr = p.origin(expr)
	if receiver := p.receiver(expr); receiver != nil {
		expr = receiver
	} else if call, ok := expr.(*ast.CallExpr); ok && p.info.Types[call.Fun].IsType() {
		expr = call.Args[0]
	}
	return handleTypes.hasType(p.info.TypeOf(expr))
}

func (p *program) returnsHandle(cur inspector.Cursor) bool {
	return slices.ContainsFunc(typesOf(p.innermost(cur).sig.Results()), handleTypes.hasType)
}

// closesOverOwnHandle reports whether expr is a closure over a Child or a Group that
// fn has made. One that fn was given is its caller's concern.
func (p *program) closesOverOwnHandle(fn *function, expr ast.Expr) bool {
	closure := p.literalOf(expr)
	if closure == nil || closure.foreign() {
		return false
	}
	for cur := range closure.cur.Preorder((*ast.Ident)(nil)) {
		v := p.variable(cur.Node().(*ast.Ident))
		if v != nil && v.Kind() == types.LocalVar && handleTypes.hasType(v.Type()) && fn.declares(v) && !closure.declares(v) {
			return true
		}
	}
	return false
}

// escapes says how the value at cur leaves its function's variables, or gives "".
func (p *program) escapes(cur inspector.Cursor) string {
	kind, index := cur.ParentEdge()
	switch kind {
	case edge.ReturnStmt_Results:
		return "returned"
	case edge.SendStmt_Value:
		return "sent"
	case edge.CompositeLit_Elts, edge.KeyValueExpr_Key, edge.KeyValueExpr_Value:
		return "stored in a struct or a collection"
	case edge.IndexExpr_Index:
		if cur.Parent().ParentEdgeKind() == edge.AssignStmt_Lhs {
			return "stored in a collection"
		}
	case edge.CallExpr_Args:
		if p.keeps(cur.Parent().Node().(*ast.CallExpr), index) {
			return "sent or stored"
		}
	case edge.AssignStmt_Rhs:
		left := cur.Parent().Node().(*ast.AssignStmt).Lhs[index]
		if ident, ok := left.(*ast.Ident); ok && ident.Name == "_" {
			return ""
		}
		if !isLocal(p.variable(left)) {
			return "stored outside the function's variables"
		}
		if p.outlivesScope(cur, p.variable(left)) {
			return "used after the nested scope that it was started in"
		}
	}
	return ""
}

// keeps reports whether call holds on to its index'th argument. In the library,
// a parameter of any type at all is an item to be carried.
func (p *program) keeps(call *ast.CallExpr, index int) bool {
	fn := p.callee(call)
	if fn != nil && inLibrary(fn.Pkg()) && !binders.has(fn) && index < fn.Signature().Params().Len() {
		_, item := fn.Signature().Params().At(index).Type().(*types.TypeParam)
		return item
	}
	if receiver := p.receiver(call.Fun); receiver != nil && !p.isHandle(receiver) && holdsHandle(p.info.TypeOf(receiver)) {
		return true
	}
	return containers.hasFunc(fn) || p.callsBuiltin(call, "append")
}

// outlivesScope reports whether the handle at cur is made in a nested scope,
// for a variable v that is used after that scope.
func (p *program) outlivesScope(cur inspector.Cursor, v *types.Var) bool {
	scope := p.between(cur, v, func(fn *function) bool { return fn.manner.has(scoped) })
	if scope == nil || p.callee(p.origin(cur.Node().(ast.Expr))) == nil {
		return false
	}
	return slices.ContainsFunc(p.mentions[v], func(mention inspector.Cursor) bool {
		return mention.Node().Pos() > scope.body.End()
	})
}

package brewvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkShardState reports a function given to brewkit.On that lets its caller, who is on
// another worker, get hold of the shard's state.
func checkShardState(c *checker) {
	for call := range c.root.Preorder((*ast.CallExpr)(nil)) {
		if !onShard.hasFunc(c.callee(call.Node())) {
			continue
		}
		fn := c.functionOf(nth(call.Node().(*ast.CallExpr).Args, 2))
		if fn == nil {
			continue
		}
		shard := shardCall{c.program, fn, fn.sig.Params().At(1)}
		for _, value := range shard.outputs() {
			if part := shard.stateIn(value, 0); part != nil {
				c.report(value, nil, "%s is the shard's state, and leaves its worker here; return a copy, or do the work inside On",
					types.ExprString(part))
			}
		}
	}
}

// A shardCall is a function that runs on a shard.
type shardCall struct {
	*program
	fn    *function
	state *types.Var
}

// outputs gives the values that the function returns or assigns to outer variables.
func (s shardCall) outputs() []ast.Expr {
	values := slices.Clone(s.fn.results)
	for cur := range s.fn.cur.Preorder((*ast.AssignStmt)(nil)) {
		assignment := cur.Node().(*ast.AssignStmt)
		for i, left := range assignment.Lhs {
			if root := s.rootOf(left); root != nil && !s.fn.declares(root) && i < len(assignment.Rhs) {
				values = append(values, assignment.Rhs[i])
			}
		}
	}
	return values
}

// rootOf gives the variable from which expr selects fields and elements, or nil.
func (p *program) rootOf(expr ast.Expr) *types.Var {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return p.variable(expr)
	case *ast.SelectorExpr:
		return p.rootOf(expr.X)
	case *ast.IndexExpr:
		return p.rootOf(expr.X)
	case *ast.SliceExpr:
		return p.rootOf(expr.X)
	case *ast.StarExpr:
		return p.rootOf(expr.X)
	}
	return nil
}

// lazyViews lists the calls whose result reads their argument later.
var lazyViews = newNameSet(map[string]string{"maps": `All|Keys|Values`, "slices": `All|Values|Backward|Chunk`})

// stateIn gives the part of value that refers to memory which the shard goes on
// changing, or nil.
func (s shardCall) stateIn(value ast.Expr, hops int) ast.Expr {
	if hops > maxHops {
		return nil
	}
	value = s.origin(value)
	var parts []ast.Expr
	if literal := compositeOf(value); literal != nil {
		parts = literal.Elts
	}
	switch value := value.(type) {
	case *ast.KeyValueExpr:
		parts = []ast.Expr{value.Value}
	case *ast.SliceExpr:
		parts = []ast.Expr{value.X}
	case *ast.CallExpr:
		if lazyViews.hasFunc(s.callee(value)) {
			parts = value.Args[:1]
		}
	case *ast.UnaryExpr:
		if s.isState(value.X, 0) && !guarded(s.info.TypeOf(value.X)) && !isLocal(s.variable(value.X)) {
			return value
		}
	default:
		if s.isState(value, 0) && s.isMutable(value) && !s.givenUp(value) {
			return value
		}
	}
	for _, part := range parts {
		if found := s.stateIn(part, hops+1); found != nil {
			return found
		}
	}
	return nil
}

// isState reports whether expr is the state, or a field or an element of it.
func (s shardCall) isState(expr ast.Expr, hops int) bool {
	root := s.rootOf(expr)
	if root == nil || hops > maxHops || guarded(s.state.Type()) {
		return false
	}
	return root == s.state || root.Kind() == types.LocalVar && s.isState(s.onlyValue(root), hops+1)
}

// isMutable reports whether a part of the state refers to memory that is likely to change.
// An element that is a slice, or points to a struct that nobody writes, is a stored value.
func (s shardCall) isMutable(part ast.Expr) bool {
	t := s.firstType(part)
	_, isElement := part.(*ast.IndexExpr)
	switch t.Underlying().(type) {
	case *types.Map:
		return !isElement || s.writesElements(t)
	case *types.Slice:
		return !isElement && s.variable(part) == s.state || s.isWritten(s.variable(part))
	case *types.Pointer:
		fields := structOf(t)
		return fields != nil && !guarded(t) &&
			(s.variable(part) == s.state || slices.ContainsFunc(slices.Collect(fields.Fields()), s.isWritten))
	}
	return false
}

// writesElements reports whether the package stores into any map of type t by way of a
// field or another map, as opposed to filling a new one.
func (p *program) writesElements(t types.Type) bool {
	for cur := range p.root.Preorder((*ast.IndexExpr)(nil)) {
		collection := cur.Node().(*ast.IndexExpr).X
		if isAssigned(cur) && types.Identical(p.firstType(collection), t) && !isLocal(p.variable(collection)) {
			return true
		}
	}
	return false
}

// isWritten reports whether the package assigns to the field, or to an element of it.
func (p *program) isWritten(field *types.Var) bool {
	if field == nil {
		return false
	}
	return slices.ContainsFunc(p.mentions[field.Origin()], func(mention inspector.Cursor) bool {
		target := mention.Parent()
		if target.ParentEdgeKind() == edge.IndexExpr_X {
			target = target.Parent()
		}
		if mention.ParentEdgeKind() != edge.SelectorExpr_Sel || !isAssigned(target) {
			return false
		}
		// To fill in a value that the function has just made changes nothing shared.
		made := p.onlyValue(p.rootOf(target.Node().(ast.Expr)))
		return made == nil || compositeOf(made) == nil && !p.callsBuiltin(made, "new")
	})
}

func isAssigned(cur inspector.Cursor) bool {
	return cur.ParentEdgeKind() == edge.AssignStmt_Lhs || cur.ParentEdgeKind() == edge.IncDecStmt_X
}

// givenUp reports whether the function takes part out of the state, and so hands it over.
func (s shardCall) givenUp(part ast.Expr) bool {
	for cur := range s.fn.cur.Preorder((*ast.AssignStmt)(nil), (*ast.CallExpr)(nil)) {
		for _, target := range s.written(cur.Node()) {
			if types.ExprString(target) == types.ExprString(part) && cur.Node().End() > part.Pos() {
				return true
			}
		}
	}
	return false
}

// guarded reports whether a value of type t looks after its own safety across workers.
func guarded(t types.Type) bool {
	synchronizes := func(t types.Type) bool {
		defined := named(t)
		if defined == nil || defined.Obj().Pkg() == nil {
			return false
		}
		return defined.Obj().Pkg().Path() == "sync" || defined.Obj().Pkg().Path() == "sync/atomic"
	}
	if defined := named(t); defined != nil && inLibrary(defined.Obj().Pkg()) || synchronizes(t) {
		return true
	}
	fields := structOf(t)
	return fields != nil && slices.ContainsFunc(slices.Collect(fields.Fields()), func(field *types.Var) bool {
		return synchronizes(field.Type()) && hasMethod(field.Type(), "Lock")
	})
}

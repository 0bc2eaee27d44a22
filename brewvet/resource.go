package brewvet

// Whether a piece of code needs a resource to be open.

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var (
	// Methods that work as well after a release as before it.
	harmless = regexp.MustCompile(`^(Close|Rollback|Name|String|\w*Addr|(Try)?Acquire\w*|Release)$`)
	// Methods that fail on a closed queue. The others drain it.
	queueSends = regexp.MustCompile(`^((Try)?(Send|Call)|Post|Do)`)

	constructors = regexp.MustCompile(`^[Nn]ew`)
	pathJoin     = namesIn("path/filepath", `Join`)
)

// uses reports whether the code at cur needs resource to be open, itself or
// through a variable that was built around it.
func (p *program) uses(cur inspector.Cursor, resource ast.Expr, seen map[*types.Var]bool) bool {
	for mention := range cur.Preorder((*ast.Ident)(nil), (*ast.SelectorExpr)(nil)) {
		expr := mention.Node().(ast.Expr)
		v := p.variable(expr)
		switch {
		case v == nil:
		case p.sameVariable(expr, resource):
			if p.needsOpen(mention) {
				return true
			}
		case v.Kind() == types.LocalVar && !seen[v] && p.builtAround(v, resource):
			seen[v] = true
			value := p.onlyValue(v)
			if made, ok := p.root.FindByPos(value.Pos(), value.End()); ok && p.uses(made, resource, seen) {
				return true
			}
		}
	}
	return false
}

func (p *program) sameVariable(a, b ast.Expr) bool {
	return p.variable(a) != nil && p.variable(a) == p.variable(b) && types.ExprString(a) == types.ExprString(b)
}

// needsOpen reports whether a mention of a resource would go wrong once it is released.
func (p *program) needsOpen(mention inspector.Cursor) bool {
	method := ""
	if mention.ParentEdgeKind() == edge.SelectorExpr_X {
		method = mention.Parent().Node().(*ast.SelectorExpr).Sel.Name
	}
	if queueTypes.hasType(p.info.TypeOf(mention.Node().(ast.Expr))) {
		return queueSends.MatchString(method) || p.passedToSender(mention)
	}
	return !harmless.MatchString(method)
}

// builtAround reports whether v would keep hold of resource, were it made from it.
func (p *program) builtAround(v *types.Var, resource ast.Expr) bool {
	value := p.onlyValue(v)
	if value == nil {
		return false
	}
	if maker := p.callee(value); isFunc(v.Type()) || wrappers.hasFunc(maker) || fiberBound.hasFunc(maker) || pathJoin.hasFunc(maker) {
		return true
	}
	return hasFieldFor(v.Type(), p.info.TypeOf(resource), maxNesting) || p.carries(value, resource, maxHops)
}

// carries reports whether expr is resource, or is built around it in layers, as
// a service is around a store that is built around a database.
func (p *program) carries(expr, resource ast.Expr, hops int) bool {
	if hops == 0 {
		return false
	}
	inner := func(part ast.Expr) bool { return p.carries(part, resource, hops-1) }
	if p.sameVariable(expr, resource) {
		return true
	}
	if pair, ok := expr.(*ast.KeyValueExpr); ok {
		return inner(pair.Value)
	}
	if v := p.variable(expr); v != nil {
		return v.Kind() == types.LocalVar && p.onlyValue(v) != nil && inner(p.onlyValue(v))
	}
	if literal := compositeOf(expr); literal != nil {
		return slices.ContainsFunc(literal.Elts, inner)
	}
	maker := p.callee(expr)
	if maker == nil || !constructors.MatchString(maker.Name()) {
		return false
	}
	made := p.firstType(expr)
	return slices.ContainsFunc(expr.(*ast.CallExpr).Args, func(arg ast.Expr) bool {
		return (types.IsInterface(made) || hasFieldFor(made, p.info.TypeOf(arg), maxNesting)) && inner(arg)
	})
}

// maxNesting is how many structs deep a field is looked for.
const maxNesting = 2

// hasFieldFor reports whether t is a struct with a field meant for a value of
// type held. One that takes any value says nothing.
func hasFieldFor(t, held types.Type, depth int) bool {
	fields := structOf(t)
	return fields != nil && depth > 0 && slices.ContainsFunc(slices.Collect(fields.Fields()), func(field *types.Var) bool {
		if accepts, ok := field.Type().Underlying().(*types.Interface); ok && accepts.Empty() {
			return false
		}
		return types.AssignableTo(held, field.Type()) || hasFieldFor(field.Type(), held, depth-1)
	})
}

// addFeeds adds to fn's summary the parameters that it sends on.
func (p *program) addFeeds(fn *function) {
	for i := range fn.sig.Params().Len() {
		param := fn.sig.Params().At(i)
		if queueTypes.hasType(param.Type()) && !slices.Contains(fn.summary.Feeds, i) && slices.ContainsFunc(p.mentions[param], p.needsOpen) {
			fn.summary.Feeds = append(fn.summary.Feeds, i)
		}
	}
}

// passedToSender reports whether the queue at cur is given to a function that
// sends on it, in a call or by Bind.
func (p *program) passedToSender(cur inspector.Cursor) bool {
	if cur.ParentEdgeKind() != edge.CallExpr_Args {
		return false
	}
	call := cur.Parent().Node().(*ast.CallExpr)
	fun := call.Fun
	if binders.hasFunc(p.callee(call)) {
		fun = call.Args[0] // its second parameter is Bind's too
	}
	// The summary of each function around the call may be built on the answer.
	for fn := range p.enclosing(cur) {
		found := resolver{program: p, dependent: fn}.resolve(fun, "")
		if len(found) > 0 && slices.Contains(found[0].Feeds, slices.Index(p.arguments(call), cur.Node().(ast.Expr))) {
			return true
		}
	}
	return false
}

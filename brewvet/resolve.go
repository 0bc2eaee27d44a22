package brewvet

import (
	"go/ast"
	"go/types"
	"strings"
)

// A resolver works out what a value is, by its type or else by following it
// back to where it was made. What it cannot work out is never reported.
type resolver struct {
	*program
	dependent *function // the function being summarized
	hops      int
	shared    bool // the value came through a field or a global, so from any call
}

// resolve gives what runs when value's method is called, or value itself if
// method is "". The function that receives the arguments comes first.
func (r resolver) resolve(value ast.Expr, method string) []target {
	r.hops++
	if value == nil || r.hops > maxHops {
		return nil
	}
	value = ast.Unparen(value)
	if bodyMethod, ok := strings.CutPrefix(method, ofBody); ok {
		return r.body(value, bodyMethod)
	}
	if method != "" {
		found, _, _ := types.LookupFieldOrMethod(r.firstType(value), true, r.pkg, method)
		fn, _ := found.(*types.Func)
		return r.resolveMethod(value, method, fn)
	}
	switch value := value.(type) {
	case *ast.FuncLit:
		return r.literal(r.byNode[value], "a function literal")
	case *ast.IndexExpr:
		return r.instance(value.X)
	case *ast.IndexListExpr:
		return r.instance(value.X)
	}
	if fn, ok := r.object(value).(*types.Func); ok {
		if receiver := r.receiver(value); receiver != nil {
			return r.resolveMethod(ast.Unparen(receiver), fn.Name(), fn)
		}
		return []target{r.function(fn)}
	}
	return r.follow(value, "")
}

// firstType gives the type of value, or of its first result.
func (p *program) firstType(value ast.Expr) types.Type {
	t := p.info.TypeOf(value)
	if tuple, ok := t.(*types.Tuple); ok && tuple.Len() > 0 {
		return tuple.At(0).Type()
	}
	if t == nil {
		return types.Typ[types.Invalid]
	}
	return t
}

// instance resolves generic[T], and leaves an element of a collection unknown.
func (r resolver) instance(generic ast.Expr) []target {
	if fn, ok := r.object(generic).(*types.Func); ok {
		return []target{r.function(fn)}
	}
	return nil
}

func (r resolver) function(fn *types.Func) target {
	return r.functionNamed(displayName(fn), fn)
}

func (r resolver) functionNamed(name string, fn *types.Func) target {
	fn = fn.Origin()
	t := newTarget(name, r.summaryOf(fn))
	t.body = r.dependOn(r.declared[fn])
	return t
}

// literal gives a function literal, then the outer parameters that it uses.
func (r resolver) literal(fn *function, name string) []target {
	found := []target{newTarget(name, fn.summary)}
	found[0].body = r.dependOn(fn)
	for _, u := range fn.summary.Uses {
		if u.outer != nil && !r.shared {
			found = append(found, target{param: u.outer, method: u.Method, captured: true, manner: u.Manner})
		}
	}
	return found
}

func (r resolver) dependOn(fn *function) *function {
	if fn != nil {
		fn.dependents = append(fn.dependents, r.dependent)
	}
	return fn
}

// resolveMethod is resolve for a method. fn is what value's static type has
// under that name, if anything.
func (r resolver) resolveMethod(value ast.Expr, method string, fn *types.Func) []target {
	if stdin.has(r.object(value)) && transfers.MatchString(method) {
		return blockingStream("os.Stdin", method)
	}
	if fn == nil {
		return r.follow(value, method)
	}
	if !types.IsInterface(fn.Signature().Recv().Type()) {
		found := []target{r.functionNamed(methodName(r.firstType(value), fn), fn)}
		if wrappers[fn.Pkg().Path()] != nil && transfers.MatchString(method) {
			found = append(found, r.follow(value, method)...)
		}
		return found
	}
	// What the value really is outranks what its interface suggests.
	found := r.follow(value, method)
	if len(found) > 0 && !found[0].unknown {
		return found
	}
	listed := newTarget(displayName(fn), r.summaryOf(clientMethod(fn.Origin())))
	if listed.Blocks == nil && waitsBehindInterface(r.firstType(value), fn) {
		listed = newTarget(methodName(r.firstType(value), fn), summary{Blocks: &trail{Advice: useBlocking}})
	}
	listed.unknown = listed.Blocks == nil
	if listed.unknown {
		return append([]target{listed}, found...)
	}
	return []target{listed}
}

// follow resolves value by where it came from.
func (r resolver) follow(value ast.Expr, method string) []target {
	if found := r.httpStream(value, method); found != nil {
		return found
	}
	switch value := value.(type) {
	case *ast.CallExpr:
		return r.result(value, method)
	case *ast.TypeAssertExpr:
		return r.resolve(value.X, method)
	}
	v := r.variable(value)
	if v == nil {
		return nil
	}
	if r.owners[v] != nil && !r.shared {
		return []target{{name: v.Name(), unknown: true, param: v, method: method}}
	}
	r.shared = r.shared || v.IsField() || v.Kind() == types.PackageVar
	if literal, ok := r.onlyValue(v).(*ast.FuncLit); ok && method == "" {
		return r.literal(r.byNode[literal], v.Name())
	}
	return r.resolve(r.onlyValue(v), method)
}

// result resolves the value that call returns.
func (r resolver) result(call *ast.CallExpr, method string) []target {
	fn := r.callee(call)
	switch {
	case r.info.Types[call.Fun].IsType() || onceMakers.hasFunc(fn):
		return r.resolve(call.Args[0], method)
	case fn == nil:
		return nil
	case fiberBound.has(fn):
		parks := summary{Parks: &trail{}}
		if method == "" { // an iterator; a stream returns a cancel as an error
			parks.Unwinds = parks.Parks
		}
		return []target{newTarget(displayName(fn), parks)}
	case commandPipes.has(fn) && transfers.MatchString(method):
		return blockingStream(displayName(fn), method)
	case wrappers.has(fn) && transfers.MatchString(method):
		direction := "Read"
		if strings.Contains(fn.Name(), "Writer") || strings.Contains(fn.Name(), "Encoder") {
			direction = "Write"
		}
		var found []target
		for _, arg := range call.Args {
			for _, t := range r.resolve(arg, direction) {
				found = append(found, t.from(displayName(fn)))
			}
		}
		return found
	case method == "":
		if maker := r.function(fn); maker.ResultBlocks != nil || maker.Locks {
			return []target{newTarget(maker.name, summary{Blocks: maker.ResultBlocks, Unlocks: maker.Locks})}
		}
	}
	return nil
}

func blockingStream(stream, method string) []target {
	return []target{newTarget(stream+"."+method, summary{Blocks: &trail{Advice: useBlocking}})}
}

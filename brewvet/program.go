package brewvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// A program is one package, indexed for the rules.
type program struct {
	pkg    *types.Package
	module string // its path, if it is known
	info   *types.Info
	fset   *token.FileSet
	root   inspector.Cursor

	funcs    []*function
	byNode   map[ast.Node]*function
	declared map[*types.Func]*function
	imported map[types.Object]*summary

	owners   map[*types.Var]*function          // whose parameter each parameter is
	values   map[*types.Var][]ast.Expr         // all that is assigned or passed to it; nil if unknown
	mentions map[*types.Var][]inspector.Cursor // the identifiers that refer to it

	ignored     map[line]bool
	unexplained []*ast.Comment // ignore directives without a reason
}

// A function is a function declaration or literal.
type function struct {
	cur     inspector.Cursor
	sig     *types.Signature
	body    *ast.BlockStmt
	steps   []*step    // in source order, without those of nested literals
	results []ast.Expr // the first operand of each return

	summary    summary
	dependents []*function // those whose summaries were built on this one
	called     bool        // whether any step of the package is known to run it
	manner     manner      // all the ways in which those steps do
	inPlace    bool        // whether one of them runs it in its own scope
}

// A step is a call, a channel operation, a select or a range loop.
type step struct {
	cur     inspector.Cursor
	targets []target // for a call, the callee comes first
}

func (s *step) call() *ast.CallExpr {
	call, _ := s.cur.Node().(*ast.CallExpr)
	return call
}

func (s *step) deferred() bool {
	return s.cur.ParentEdgeKind() == edge.DeferStmt_Call
}

func (s *step) launched() bool {
	return s.cur.ParentEdgeKind() == edge.GoStmt_Call
}

// stepAt gives the step of fn that cur is.
func (fn *function) stepAt(cur inspector.Cursor) *step {
	return fn.steps[slices.IndexFunc(fn.steps, func(s *step) bool { return s.cur == cur })]
}

// stepsAfter gives the steps that begin after node has ended.
func (fn *function) stepsAfter(node ast.Node) []*step {
	first := slices.IndexFunc(fn.steps, func(s *step) bool {
		return s.cur.Node().Pos() >= node.End()
	})
	if first < 0 {
		return nil
	}
	return fn.steps[first:]
}

// foreign reports whether fn runs on a goroutine or a fiber other than the one
// that made it. One that is given a fiber is taken to, unless it is seen not to.
func (fn *function) foreign() bool {
	return fn.manner.has(onChild|onGoroutine) || !fn.called && fiberParam(fn.sig) != nil
}

// sheltered reports whether fn is run where no cancel can interrupt it.
func (fn *function) sheltered() bool {
	return fn.manner.has(shielded) && !fn.manner.has(timed)
}

func (fn *function) declares(v *types.Var) bool {
	return encloses(fn.cur.Node(), v.Pos())
}

func newProgram(pass *analysis.Pass) *program {
	p := &program{
		pkg:      pass.Pkg,
		info:     pass.TypesInfo,
		fset:     pass.Fset,
		root:     pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root(),
		byNode:   map[ast.Node]*function{},
		declared: map[*types.Func]*function{},
		imported: map[types.Object]*summary{},
		owners:   map[*types.Var]*function{},
		values:   map[*types.Var][]ast.Expr{},
		mentions: map[*types.Var][]inspector.Cursor{},
		ignored:  map[line]bool{},
	}
	if pass.Module != nil {
		p.module = pass.Module.Path
	}
	for _, fact := range pass.AllObjectFacts() {
		p.imported[fact.Object] = fact.Fact.(*summary)
	}
	for _, file := range pass.Files {
		p.readIgnores(file)
	}
	for cur := range p.root.Preorder() {
		p.indexFunction(cur)
		p.indexValues(cur)
	}
	return p
}

func (p *program) indexFunction(cur inspector.Cursor) {
	switch node := cur.Node().(type) {
	case *ast.FuncDecl:
		if obj, ok := p.info.Defs[node.Name].(*types.Func); ok && node.Body != nil {
			p.declared[obj] = p.addFunction(cur, obj.Signature(), node.Body)
		}
	case *ast.FuncLit:
		p.addFunction(cur, p.info.TypeOf(node).(*types.Signature), node.Body)
	}
}

func (p *program) addFunction(cur inspector.Cursor, sig *types.Signature, body *ast.BlockStmt) *function {
	fn := &function{cur: cur, sig: sig, body: body}
	p.funcs = append(p.funcs, fn)
	p.byNode[cur.Node()] = fn
	for param := range sig.Params().Variables() {
		p.owners[param] = fn
	}
	cur.Child(body).Inspect(nil, func(cur inspector.Cursor) bool {
		switch node := cur.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr, *ast.SendStmt, *ast.SelectStmt, *ast.RangeStmt:
			fn.steps = append(fn.steps, &step{cur: cur})
		case *ast.UnaryExpr:
			if node.Op == token.ARROW {
				fn.steps = append(fn.steps, &step{cur: cur})
			}
		case *ast.ReturnStmt:
			if len(node.Results) > 0 {
				fn.results = append(fn.results, node.Results[0])
			}
		}
		return true
	})
	return fn
}

func (p *program) indexValues(cur inspector.Cursor) {
	switch node := cur.Node().(type) {
	case *ast.Ident:
		if v, ok := p.info.Uses[node].(*types.Var); ok {
			p.mentions[v.Origin()] = append(p.mentions[v.Origin()], cur)
		}
	case *ast.AssignStmt:
		for i, left := range node.Lhs {
			p.assign(p.variable(left), node, nth(node.Rhs, i))
		}
	case *ast.ValueSpec:
		for i, name := range node.Names {
			if len(node.Values) > 0 {
				p.assign(p.variable(name), node, nth(node.Values, i))
			}
		}
	case *ast.RangeStmt:
		p.assign(p.variable(node.Key), node, nil)
		var element ast.Expr
		if p.isVariadic(p.variable(node.X)) {
			element = node.X // it stands for each of the arguments
		}
		p.assign(p.variable(node.Value), node, element)
	case *ast.CompositeLit:
		for i, element := range node.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				if field := p.variable(pair.Key); field != nil && field.IsField() {
					p.assign(field, node, pair.Value)
				}
			} else if fields := structOf(p.info.TypeOf(node)); fields != nil {
				p.assign(fields.Field(i).Origin(), node, element)
			}
		}
	case *ast.CallExpr:
		if callee := p.callee(node); callee != nil && callee.Pkg() == p.pkg {
			for i := range callee.Signature().Params().Len() {
				p.assign(callee.Signature().Params().At(i), node, nth(p.arguments(node), i))
			}
		}
	}
}

// assign records that the statement at gives v a value. What a test swaps into
// the code under test says nothing about that code, and is left out.
func (p *program) assign(v *types.Var, at ast.Node, value ast.Expr) {
	if v == nil || v.Pkg() != p.pkg || p.inTest(at.Pos()) && !p.inTest(v.Pos()) {
		return
	}
	p.values[v] = append(p.values[v], value)
}

func (p *program) isVariadic(v *types.Var) bool {
	fn := p.owners[v]
	return fn != nil && fn.sig.Variadic() && v == fn.sig.Params().At(fn.sig.Params().Len()-1)
}

func (p *program) inTest(pos token.Pos) bool {
	return pos.IsValid() && strings.HasSuffix(p.fset.File(pos).Name(), "_test.go")
}

// onlyValue gives the one expression that v is ever given, or nil. Following
// one of several would raise false alarms.
func (p *program) onlyValue(v *types.Var) ast.Expr {
	if values := p.values[v]; len(values) == 1 {
		return values[0]
	}
	return nil
}

// maxHops bounds how far a value is followed back, as assignments can form cycles.
const maxHops = 10

// origin follows expr back through local variables that are assigned once.
func (p *program) origin(expr ast.Expr) ast.Expr {
	for range maxHops {
		v := p.variable(expr)
		if v == nil || v.Kind() != types.LocalVar || p.onlyValue(v) == nil {
			break
		}
		expr = p.onlyValue(v)
	}
	return ast.Unparen(expr)
}

// object gives what a plain or qualified name, or a selector, refers to.
func (p *program) object(expr ast.Expr) types.Object {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return p.info.ObjectOf(expr)
	case *ast.SelectorExpr:
		return p.info.ObjectOf(expr.Sel)
	}
	return nil
}

// variable gives the variable or field that expr names, or nil.
func (p *program) variable(expr ast.Expr) *types.Var {
	if v, ok := p.object(expr).(*types.Var); ok {
		return v.Origin()
	}
	return nil
}

// callee gives the function or method that node calls by name, or nil.
func (p *program) callee(node ast.Node) *types.Func {
	if call, ok := node.(*ast.CallExpr); ok && call != nil {
		if fn, ok := typeutil.Callee(p.info, call).(*types.Func); ok {
			return fn.Origin()
		}
	}
	return nil
}

func (p *program) callsBuiltin(node ast.Node, name string) bool {
	call, ok := node.(*ast.CallExpr)
	return ok && p.object(call.Fun) == types.Universe.Lookup(name)
}

// receiver gives x if expr is the method value x.M, or else nil.
func (p *program) receiver(expr ast.Expr) ast.Expr {
	if selector, ok := ast.Unparen(expr).(*ast.SelectorExpr); ok {
		if selection := p.info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return selector.X
		}
	}
	return nil
}

// arguments gives call's arguments, less the receiver of a method expression.
func (p *program) arguments(call *ast.CallExpr) []ast.Expr {
	if selector, ok := p.origin(call.Fun).(*ast.SelectorExpr); ok && len(call.Args) > 0 {
		if selection := p.info.Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
			return call.Args[1:]
		}
	}
	return call.Args
}

// enclosing yields the functions around cur, innermost first.
func (p *program) enclosing(cur inspector.Cursor) iter.Seq[*function] {
	return func(yield func(*function) bool) {
		for outer := range cur.Enclosing((*ast.FuncLit)(nil), (*ast.FuncDecl)(nil)) {
			if fn := p.byNode[outer.Node()]; fn != nil && !yield(fn) {
				return
			}
		}
	}
}

// innermost gives the function that cur is in, or nil.
func (p *program) innermost(cur inspector.Cursor) *function {
	for fn := range p.enclosing(cur) {
		return fn
	}
	return nil
}

// literalOf gives the function literal that expr is or holds, or nil.
func (p *program) literalOf(expr ast.Expr) *function {
	return p.byNode[p.origin(expr)]
}

// functionOf gives the literal that expr holds or the function of this package that it
// names, or nil.
func (p *program) functionOf(expr ast.Expr) *function {
	if fn, ok := p.object(p.origin(expr)).(*types.Func); ok {
		return p.declared[fn.Origin()]
	}
	return p.literalOf(expr)
}

func encloses(node ast.Node, pos token.Pos) bool {
	return node.Pos() <= pos && pos < node.End()
}

func lastArgument(call *ast.CallExpr) ast.Expr {
	return call.Args[len(call.Args)-1]
}

func nth(list []ast.Expr, i int) ast.Expr {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// compositeOf gives the composite literal that expr is or points to, or nil.
func compositeOf(expr ast.Expr) *ast.CompositeLit {
	if address, ok := expr.(*ast.UnaryExpr); ok {
		expr = address.X
	}
	literal, _ := expr.(*ast.CompositeLit)
	return literal
}

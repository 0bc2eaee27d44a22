package brewvet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// checkShared reports a variable or a map that is written without a lock by code that
// runs in parallel with itself, or with a sibling that writes it too. Fibers of one
// worker need no lock, so one of the writers must be off that worker.
func checkShared(c *checker) {
	report := func(w write) {
		c.report(w.target, nil, "%s is written by code that runs in parallel, with no lock; "+
			"return the value to the fiber that owns it, or use a lock, an atomic or brewkit.Shards", w.name())
	}
	for _, fn := range c.funcs {
		var siblings []write // by the children that may still be running
		for _, s := range fn.steps {
			for _, t := range s.targets {
				if !t.manner.has(onChild) || t.body == nil || t.at == s.cur.Node() || c.runsOneAtATime(s) {
					continue
				}
				if repeats := c.repetition(fn, s, t); repeats != nil {
					for _, w := range c.writesOf(s, t, repeats) {
						if w.parallel {
							report(w)
						}
					}
				}
				writes := c.writesOf(s, t, t.at)
				for _, w := range writes {
					for _, rival := range siblings {
						if rival.sameAs(w) && w.parallel {
							report(w)
						} else if rival.sameAs(w) && rival.parallel {
							report(rival)
						}
					}
				}
				siblings = append(siblings, writes...)
			}
			if s.parks() != nil || c.inBranch(s, fn) && len(s.targets) > 0 && len(s.targets[0].Lends) > 0 {
				siblings = nil
			}
		}
	}
}

// inBranch reports whether s is in a nested block of fn, so that a later step may run
// in its place.
func (p *program) inBranch(s *step, fn *function) bool {
	for block := range s.cur.Enclosing((*ast.BlockStmt)(nil), (*ast.CaseClause)(nil)) {
		return block.Node() != fn.body
	}
	return false
}

// runsOneAtATime reports whether s is a call of the library with a limit of one.
func (p *program) runsOneAtATime(s *step) bool {
	callee := p.callee(s.cur.Node())
	if callee == nil || !inLibrary(callee.Pkg()) {
		return false
	}
	return slices.ContainsFunc(s.call().Args, func(arg ast.Expr) bool {
		limit := p.info.Types[arg]
		return limit.Type == types.Typ[types.Int] && limit.Value != nil && constant.Compare(limit.Value, token.EQL, constant.MakeInt64(1))
	})
}

// repetition gives the code that starts t many times over, or nil: the argument of a
// call such as Map, or a loop that does not wait for each child.
func (p *program) repetition(fn *function, s *step, t target) ast.Node {
	if t.manner.has(many) {
		if p.inTest(t.at.Pos()) && s.parks() == nil {
			return nil // a test sends its handler one request at a time, as a rule
		}
		return t.at
	}
	if s.parks() != nil {
		return nil
	}
	for loop := range s.cur.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		waits := func(other *step) bool { return loop.Contains(other.cur) && joins.hasFunc(p.callee(other.cur.Node())) }
		if fn.cur.Contains(loop) && !slices.ContainsFunc(fn.steps, waits) {
			return loop.Node()
		}
		break
	}
	return nil
}

// A write is an assignment to memory that the instances of a child share.
type write struct {
	target   ast.Expr
	root     *types.Var // the variable that target starts from, unless that is a parameter
	parallel bool       // it happens off the worker that started the child
}

func (w write) sameAs(other write) bool {
	return w.root != nil && w.root == other.root && w.name() == other.name()
}

// name names what is written. All the elements of a map are one.
func (w write) name() string {
	if element, ok := w.target.(*ast.IndexExpr); ok {
		return types.ExprString(element.X)
	}
	return types.ExprString(w.target)
}

// A writeSearch follows the calls of a child, within the package.
type writeSearch struct {
	*program
	boundary ast.Node            // variables declared around it are shared
	pointers map[*types.Var]bool // the parameters that have been given shared memory
	visited  map[visit]bool
	found    []write
}

type visit struct {
	fn       *function
	parallel bool
	pointers int
}

// writesOf gives what the child t, which s starts, writes of the memory outside boundary.
func (p *program) writesOf(s *step, t target, boundary ast.Node) []write {
	search := writeSearch{program: p, boundary: boundary, pointers: map[*types.Var]bool{}, visited: map[visit]bool{}}
	if receiver := p.receiver(t.at.(ast.Expr)); receiver != nil && t.manner.has(many) {
		search.pointers[t.body.sig.Recv()] = true // it is evaluated once for all
	}
	search.enter(s, t, false)
	return search.found
}

var lockingCalls = newNameSet(map[string]string{
	"sync":   `\w+\.(Try)?Lock|Once\.Do|Once\w+`,
	brewPath: `Mutex\.With`,
	kitPath:  `RWMutex\.Write`,
})

// enter searches the code of t, which s runs.
func (w *writeSearch) enter(s *step, t target, inParallel bool) {
	if t.body == nil || t.manner.has(stored|locked) || lockingCalls.hasFunc(w.callee(s.cur.Node())) || w.onFixedShard(s) {
		return
	}
	w.bind(s, t)
	key := visit{t.body, inParallel || t.manner.has(parallel), len(w.pointers)}
	if w.visited[key] || slices.ContainsFunc(t.body.steps, w.takesLock) {
		return
	}
	w.visited[key] = true
	for cur := range t.body.cur.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil), (*ast.CallExpr)(nil)) {
		for _, expr := range w.written(cur.Node()) {
			if root := w.sharedRoot(expr, false); root != nil && w.innermost(cur) == t.body && !w.forOneInstance(cur) {
				if w.pointers[root] {
					root = nil
				}
				w.found = append(w.found, write{expr, root, key.parallel})
			}
		}
	}
	for _, inner := range t.body.steps {
		for _, next := range inner.targets {
			w.enter(inner, next, key.parallel)
		}
	}
}

func (p *program) takesLock(s *step) bool {
	callee := p.callee(s.cur.Node())
	return len(s.targets) > 0 && s.targets[0].Locks || lockingCalls.hasFunc(callee) && callee.Name() == "TryLock"
}

// onFixedShard reports whether s calls a shard that is the same each time, and which
// may therefore own what the call writes.
func (w *writeSearch) onFixedShard(s *step) bool {
	if !onShard.hasFunc(w.callee(s.cur.Node())) {
		return false
	}
	choice, ok := w.origin(nth(s.call().Args, 1)).(*ast.CallExpr)
	return !ok || len(choice.Args) == 0 || w.info.Types[choice.Args[0]].Value != nil
}

// bind notes which of t's receiver and parameters s gives shared memory.
func (w *writeSearch) bind(s *step, t target) {
	give := func(param *types.Var, arg ast.Expr) {
		if param != nil && arg != nil && w.sharedRoot(arg, isReference(w.info.TypeOf(arg))) != nil {
			w.pointers[param] = true
		}
	}
	if t.at != s.cur.Node() {
		give(t.body.sig.Recv(), w.receiver(w.origin(t.at.(ast.Expr))))
		if binders.hasFunc(w.callee(s.cur.Node())) {
			give(t.body.sig.Params().At(1), s.call().Args[1])
		}
	} else if call := s.call(); call != nil && !t.body.sig.Variadic() {
		give(t.body.sig.Recv(), w.receiver(call.Fun))
		for i := range t.body.sig.Params().Len() {
			give(t.body.sig.Params().At(i), nth(w.arguments(call), i))
		}
	}
}

// written gives the expressions that node assigns to. To delete from a map writes an
// element of it.
func (p *program) written(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.CallExpr:
		if p.callsBuiltin(node, "delete") {
			return []ast.Expr{&ast.IndexExpr{X: node.Args[0], Index: node.Args[1], Rbrack: node.Rparen}}
		}
	}
	return nil
}

// sharedRoot gives the variable through which expr names shared memory, or nil.
// indirect says that the memory is what expr refers to. Each instance of a child may
// have its own element of a slice, or its own pointer in a map.
func (w *writeSearch) sharedRoot(expr ast.Expr, indirect bool) *types.Var {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.IndexExpr:
		if !indirect && isMap(w.info.TypeOf(expr.X)) {
			return w.sharedRoot(expr.X, true)
		}
	case *ast.StarExpr:
		return w.sharedRoot(expr.X, true)
	case *ast.UnaryExpr:
		if expr.Op == token.AND {
			return w.sharedRoot(expr.X, false)
		}
	case *ast.SelectorExpr:
		if selection := w.info.Selections[expr]; selection != nil {
			return w.sharedRoot(expr.X, indirect || selection.Indirect())
		}
		return w.sharedRoot(expr.Sel, indirect)
	case *ast.Ident:
		v := w.variable(expr)
		if v == nil || v.Parent() == nil {
			return nil
		}
		declaredAround := v.Parent().Contains(w.boundary.Pos()) && !encloses(w.boundary, v.Pos())
		if v.Kind() == types.PackageVar || declaredAround || indirect && w.pointers[v] {
			return v
		}
	}
	return nil
}

// forOneInstance reports whether the statement at cur is under a condition that may
// pick a single child, such as i == 0.
func (p *program) forOneInstance(cur inspector.Cursor) bool {
	for branch := range cur.Enclosing((*ast.IfStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.FuncLit)(nil)) {
		statement, ok := branch.Node().(*ast.IfStmt)
		if !ok {
			_, isSwitch := branch.Node().(*ast.SwitchStmt)
			return isSwitch
		}
		if test, ok := statement.Cond.(*ast.BinaryExpr); ok && test.Op == token.EQL && !p.info.Types[test.Y].IsNil() {
			return true
		}
	}
	return false
}

package brewvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkOutcome reports a Go defer that takes a nil error for success, in a function
// from which a cancel can unwind. The error is nil then too.
func checkOutcome(c *checker) {
	for _, fn := range c.funcs {
		for _, s := range fn.interruptibleDefers() {
			outcome := c.decidedBy(fn, s)
			if outcome == nil || c.recoversAfter(fn, s) {
				continue
			}
			for _, later := range fn.stepsAfter(s.cur.Node()) {
				if unwinds := later.unwinds(); unwinds != nil && !later.deferred() {
					c.report(s.cur.Parent().Node(), c.deferToFinally(fn, s, outcome),
						"this defer decides by %s, which is still nil when a cancel unwinds from %s; use f.Finally",
						outcome.Name(), unwinds)
				}
			}
		}
	}
}

// interruptibleDefers gives the calls that fn defers, unless no cancel reaches fn.
func (fn *function) interruptibleDefers() []*step {
	if fn.sheltered() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(fn.steps), func(s *step) bool { return !s.deferred() || len(s.targets) == 0 })
}

// deferredSteps gives the steps of the literal that s defers, or else s itself.
func (p *program) deferredSteps(s *step) []*step {
	if literal := p.literalOf(s.call().Fun); literal != nil {
		return literal.steps
	}
	return []*step{s}
}

// decidedBy gives the error variable of fn by which the deferred call s chooses what
// to do, or nil.
func (p *program) decidedBy(fn *function, s *step) *types.Var {
	code := s.cur
	if literal := p.literalOf(s.call().Fun); literal != nil {
		code = literal.cur
	}
	errs := p.decisions(code)
	for _, call := range append(slices.Clip(p.deferredSteps(s)), s) {
		if call.call() == nil || len(call.targets) == 0 {
			continue
		}
		for _, i := range call.targets[0].Decides {
			arg := nth(p.arguments(call.call()), i)
			if address, ok := arg.(*ast.UnaryExpr); ok {
				errs = append(errs, p.variable(address.X))
			} else if call != s { // the arguments of s itself are fixed at the defer
				errs = append(errs, p.variable(arg))
			}
		}
	}
	for _, v := range errs {
		if isLocal(v) && fn.declares(v) && p.owners[v] == nil && !encloses(code.Node(), v.Pos()) {
			return v
		}
	}
	return nil
}

// decidingParams gives the parameters, errors or pointers to one, by which fn chooses
// what to do.
func (p *program) decidingParams(fn *function) []int {
	if !slices.ContainsFunc(typesOf(fn.sig.Params()), holdsError) {
		return nil
	}
	var indices []int
	decisions := p.decisions(fn.cur)
	for i := range fn.sig.Params().Len() {
		if slices.Contains(decisions, fn.sig.Params().At(i)) {
			indices = append(indices, i)
		}
	}
	return indices
}

func holdsError(t types.Type) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return isError(t)
}

// decisions gives the errors that code compares with nil to choose an action. Code
// that recovers, or asks the fiber for its cause, knows more than the error tells.
func (p *program) decisions(code inspector.Cursor) []*types.Var {
	if p.looksForUnwind(code) {
		return nil
	}
	var errs []*types.Var
	for cur := range code.Preorder((*ast.BinaryExpr)(nil)) {
		test := cur.Node().(*ast.BinaryExpr)
		operand := test.X
		if star, ok := operand.(*ast.StarExpr); ok {
			operand = star.X
		}
		v := p.variable(operand)
		if v == nil || !isError(p.info.TypeOf(test.X)) || !p.info.Types[test.Y].IsNil() {
			continue
		}
		conditions := []inspector.Cursor{cur}
		if name := assignedTo(cur); name != nil {
			conditions = p.mentions[p.variable(name)]
		}
		chooses := func(condition inspector.Cursor) bool { return p.choosesAction(condition, v) }
		if slices.ContainsFunc(conditions, chooses) && !p.assignedBefore(code, v, test.Pos()) {
			errs = append(errs, v)
		}
	}
	return errs
}

var cancelQueries = newNameSet(map[string]string{brewPath: `Fiber\.Cause`, "context": `Cause|Context\.Err`})

func (p *program) looksForUnwind(code inspector.Cursor) bool {
	for call := range code.Preorder((*ast.CallExpr)(nil)) {
		if p.callsBuiltin(call.Node(), "recover") || cancelQueries.hasFunc(p.callee(call.Node())) {
			return true
		}
	}
	return false
}

// choosesAction reports whether the condition at cur, on the error v, decides whether
// some action is taken.
func (p *program) choosesAction(cur inspector.Cursor, v *types.Var) bool {
	fn := p.innermost(cur)
	from, to := governedBy(fn, cur)
	return slices.ContainsFunc(fn.steps, func(s *step) bool {
		return from <= s.cur.Node().Pos() && s.cur.Node().End() <= to && p.acts(s, v)
	})
}

// recoversAfter reports whether fn defers a recover after s. That one runs first, and
// may set the error.
func (p *program) recoversAfter(fn *function, s *step) bool {
	return slices.ContainsFunc(fn.stepsAfter(s.cur.Node()), func(later *step) bool {
		return later.deferred() && p.looksForUnwind(later.cur)
	})
}

// assignedBefore reports whether code gives v a new value before pos, so that a test
// there is not of the outcome.
func (p *program) assignedBefore(code inspector.Cursor, v *types.Var, pos token.Pos) bool {
	return slices.ContainsFunc(p.mentions[v], func(mention inspector.Cursor) bool {
		return isAssigned(mention) && code.Contains(mention) && mention.Parent().Node().End() < pos
	})
}

// governedBy gives the stretch of fn that the condition at cur decides on. If a branch
// returns, that is all the rest. A condition with more to it than a comparison, such
// as a flag that says that the work was finished, governs nothing.
func governedBy(fn *function, cur inspector.Cursor) (from, to token.Pos) {
	statement := cur.Parent()
	switch cur.ParentEdgeKind() {
	case edge.IfStmt_Cond:
	case edge.CaseClause_List:
		statement = statement.Parent()
	default:
		return token.NoPos, token.NoPos
	}
	for range statement.Preorder((*ast.ReturnStmt)(nil)) {
		return cur.Node().End(), fn.body.End()
	}
	return cur.Node().End(), statement.Node().End()
}

// reportsOnly matches the names of calls that only tell what has happened.
var reportsOnly = regexp.MustCompile(
	`^(?i:log|f?print|debug|info|warn|error|fatal|record|inc|add|observe|count|report|trace|set(status|attr)|end$)`)

// acts reports whether s is a call that does something, other than to report or to
// pass on the error v.
func (p *program) acts(s *step, v *types.Var) bool {
	call := s.call()
	if call == nil || s.cur.ParentEdgeKind() != edge.ExprStmt_X && !isError(p.info.TypeOf(call)) {
		return false
	}
	callee := p.object(call.Fun)
	if callee == nil || reportsOnly.MatchString(callee.Name()) || callee.Pkg() != nil && callee.Pkg().Path() == "errors" {
		return false
	}
	return !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		if star, ok := arg.(*ast.StarExpr); ok {
			arg = star.X
		}
		return p.variable(arg) == v
	})
}

// deferToFinally turns a deferred literal that only reads the outcome into a call of
// f.Finally, whose parameter takes the variable's name.
func (p *program) deferToFinally(fn *function, s *step, outcome *types.Var) *analysis.SuggestedFix {
	literal, ok := s.call().Fun.(*ast.FuncLit)
	if !ok || len(s.call().Args) > 0 || outcome.Kind() != types.ResultVar || !p.canMoveToScope(fn, s) {
		return nil
	}
	for cur := range s.cur.Preorder((*ast.ReturnStmt)(nil), (*ast.Ident)(nil)) {
		ident, ok := cur.Node().(*ast.Ident)
		if !ok {
			return nil
		}
		onlyRead := cur.ParentEdgeKind() != edge.AssignStmt_Lhs && cur.ParentEdgeKind() != edge.UnaryExpr_X
		if v := p.variable(ident); v != nil && v.Kind() == types.ResultVar && !onlyRead {
			return nil
		}
	}
	statements := literal.Body.List
	return newFix("Decide in f.Finally",
		replace(s.cur.Parent().Node().Pos(), literal.Body.Pos(), p.fiberName(s.cur)+".Finally(func("+outcome.Name()+" error) error "),
		insert(statements[len(statements)-1].End(), "\nreturn nil"),
		replace(literal.End(), s.call().End(), ")"))
}

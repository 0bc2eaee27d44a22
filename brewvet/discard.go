package brewvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
)

var (
	race = namesIn(brewPath, `Race`)
	// discarders lists the calls that give an unwanted success to a parameter named discard.
	discarders = newNameSet(map[string]string{brewPath: `RaceWith|Abandonable`, kitPath: `Hedge`})
)

// checkDiscard reports a race over values that need closing, with nothing to close
// those of the losers.
func checkDiscard(c *checker) {
	for cur := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := cur.Node().(*ast.CallExpr)
		callee := c.callee(call)
		var discard ast.Expr
		if discarders.hasFunc(callee) {
			params := slices.Collect(callee.Signature().Params().Variables())
			discard = nth(call.Args, slices.IndexFunc(params, func(v *types.Var) bool { return v.Name() == "discard" }))
		}
		if !race.hasFunc(callee) && !c.info.Types[discard].IsNil() {
			continue
		}
		value := c.firstType(call)
		racers := slices.DeleteFunc(slices.Clone(call.Args), func(arg ast.Expr) bool {
			return arg == discard || !isFunc(c.info.TypeOf(arg)) && (arg != lastArgument(call) || !call.Ellipsis.IsValid())
		})
		if closerOf(value) == "" && !httpResponse.hasType(value) || !slices.ContainsFunc(racers, c.mayOpen) {
			continue
		}
		advice := "pass a discard function that closes it"
		if discard == nil {
			advice = "use brew.RaceWith, and " + advice
		}
		c.report(call, c.closeLosers(call, discard, racers), "%s may drop a %s that needs closing; %s",
			displayName(callee), types.TypeString(value, (*types.Package).Name), advice)
	}
}

// mayOpen reports whether the function racer may return something new that is the
// caller's to close. One that picks among existing values does not.
func (p *program) mayOpen(racer ast.Expr) bool {
	fn := p.functionOf(racer)
	if fn == nil {
		return true
	}
	return slices.ContainsFunc(fn.results, func(result ast.Expr) bool {
		made := p.origin(result)
		_, isCall := made.(*ast.CallExpr)
		return isCall && fn.cur.Node().Pos() < made.Pos() && !httpDo.hasFunc(p.callee(made))
	})
}

// closeLosers adds a discard function that calls Close, if every racer is a literal
// that opens its value.
func (p *program) closeLosers(call *ast.CallExpr, discard ast.Expr, racers []ast.Expr) *analysis.SuggestedFix {
	const message = "Close the values that are not returned"
	for _, racer := range racers {
		if _, ok := racer.(*ast.FuncLit); !ok || !p.mayOpen(racer) {
			return nil
		}
	}
	method, _, _ := types.LookupFieldOrMethod(p.firstType(call), true, nil, "Close")
	if closer, ok := method.(*types.Func); !ok || closer.Signature().Params().Len() > 0 {
		return nil
	}
	valueType := racers[0].(*ast.FuncLit).Type.Results.List[0].Type
	closer := "func(v " + types.ExprString(valueType) + ") { v.Close() }"
	if discard != nil {
		return newFix(message, replace(discard.Pos(), discard.End(), closer))
	}
	if p.object(call.Fun) == nil { // it has type arguments
		return nil
	}
	return newFix(message, insert(call.Fun.End(), "With"), insert(call.Args[0].End(), ", "+closer))
}

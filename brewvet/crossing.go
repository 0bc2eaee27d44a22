package brewvet

// The two ways in which a value crosses to another fiber or to a goroutine:
// a closure captures it, or a call hands it over.

import (
	"go/ast"
	"go/types"
	"iter"

	"golang.org/x/tools/go/ast/inspector"
)

// A capture is a mention of a local variable in a closure that runs elsewhere.
type capture struct {
	cur     inspector.Cursor
	ident   *ast.Ident
	closure *function
}

func (p *program) captures() iter.Seq[capture] {
	return func(yield func(capture) bool) {
		for cur := range p.root.Preorder((*ast.Ident)(nil)) {
			ident := cur.Node().(*ast.Ident)
			v, ok := p.info.Uses[ident].(*types.Var)
			if !ok || !isLocal(v) {
				continue
			}
			closure := p.between(cur, v, (*function).foreign)
			if closure != nil && !yield(capture{cur, ident, closure}) {
				return
			}
		}
	}
}

// between gives the innermost closure that satisfies match, among those that
// enclose cur and not the declaration of the local variable v.
func (p *program) between(cur inspector.Cursor, v *types.Var, match func(*function) bool) *function {
	for fn := range p.enclosing(cur) {
		if fn.declares(v) {
			break
		}
		if match(fn) {
			return fn
		}
	}
	return nil
}

// capturesA reports whether closure uses an outer variable of one of these types.
func (p *program) capturesA(of nameSet, closure *function) bool {
	for cur := range closure.cur.Preorder((*ast.Ident)(nil)) {
		v := p.variable(cur.Node().(*ast.Ident))
		if isLocal(v) && of.hasType(v.Type()) && !closure.declares(v) {
			return true
		}
	}
	return false
}

func isLocal(v *types.Var) bool {
	return v != nil && !v.IsField() && v.Kind() != types.PackageVar
}

// handovers gives the expressions whose values a call hands to another fiber or
// to a goroutine.
func (p *program) handovers() []ast.Expr {
	var found []ast.Expr
	for _, fn := range p.funcs {
		for _, s := range fn.steps {
			call := s.call()
			switch {
			case s.launched():
				found = append(append(found, call.Fun), call.Args...)
			case binders.hasFunc(p.callee(call)):
				found = append(found, call.Args...)
			default:
				for _, t := range s.targets {
					if arg, ok := t.at.(ast.Expr); ok && t.at != s.cur.Node() && !t.captured && t.manner.has(onChild|onGoroutine) {
						found = append(found, arg)
					}
				}
			}
		}
	}
	return found
}

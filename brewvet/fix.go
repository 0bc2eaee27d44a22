package brewvet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

func newFix(message string, edits ...analysis.TextEdit) *analysis.SuggestedFix {
	return &analysis.SuggestedFix{Message: message, TextEdits: edits}
}

func replace(from, to token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)}
}

func insert(at token.Pos, text string) analysis.TextEdit {
	return replace(at, at, text)
}

// nameParam gives a name to a parameter of a literal that is blank, or is its only one
// and has no name.
func nameParam(literal *function, param *types.Var, name string) analysis.TextEdit {
	if param.Name() == "_" {
		return replace(param.Pos(), param.Pos()+1, name)
	}
	return insert(literal.cur.Node().(*ast.FuncLit).Type.Params.List[0].Pos(), name+" ")
}

// fiberName gives the name by which the code at cur can refer to its own
// fiber, or "" if it has none.
func (p *program) fiberName(cur inspector.Cursor) string {
	for fn := range p.enclosing(cur) {
		if fiber := fiberParam(fn.sig); fiber != nil {
			if !p.visible(fiber, cur.Node().Pos()) {
				return ""
			}
			return fiber.Name()
		}
		if fn.foreign() {
			break
		}
	}
	return ""
}

// visible reports whether v's name means v at pos.
func (p *program) visible(v *types.Var, pos token.Pos) bool {
	_, found := p.pkg.Scope().Innermost(pos).LookupParent(v.Name(), pos)
	return found == v
}

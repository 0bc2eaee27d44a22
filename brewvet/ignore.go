package brewvet

import (
	"go/ast"
	"go/token"
	"strings"
)

const ignoreDirective = "//brewvet:ignore"

// A line is a line of a source file.
type line struct {
	file   *token.File
	number int
}

func (p *program) lineOf(pos token.Pos) line {
	file := p.fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

// readIgnores records the lines that file's directives silence. A directive
// that gives no reason silences nothing.
func (p *program) readIgnores(file *ast.File) {
	var code map[line]bool
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !strings.HasPrefix(comment.Text, ignoreDirective) {
				continue
			}
			words := strings.Fields(comment.Text)
			if words[0] != ignoreDirective || len(words) == 1 {
				p.unexplained = append(p.unexplained, comment)
				continue
			}
			if code == nil {
				code = p.codeLines(file)
			}
			at := p.lineOf(comment.Pos())
			if !code[at] {
				at = p.lineOf(group.End())
				at.number++
			}
			p.ignored[at] = true
		}
	}
}

// codeLines gives the lines of file that hold more than a comment.
func (p *program) codeLines(file *ast.File) map[line]bool {
	code := map[line]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		if _, comment := node.(*ast.CommentGroup); comment || node == nil {
			return false
		}
		code[p.lineOf(node.Pos())] = true
		code[p.lineOf(node.End())] = true
		return true
	})
	return code
}

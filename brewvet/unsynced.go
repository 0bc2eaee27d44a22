package brewvet

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkUnsynced reports an Event or a Case that is built and dropped. Building
// one does nothing: it sends, receives or waits only when it is synced.
func checkUnsynced(c *checker) {
	for cur := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := cur.Node().(*ast.CallExpr)
		isEvent := eventType.hasType(c.info.TypeOf(call))
		if !isEvent && !caseType.hasType(c.info.TypeOf(call)) || !c.dropped(cur) {
			continue
		}
		var fix *analysis.SuggestedFix
		fiber := c.fiberName(cur)
		fixable := fiber != "" && cur.ParentEdgeKind() == edge.ExprStmt_X
		if isEvent {
			if fixable {
				fix = newFix("Sync the event", insert(call.End(), ".Sync("+fiber+")"))
			}
			c.report(call, fix, "this Event is dropped, so it never happens; call its Sync, or give it to a choice")
			continue
		}
		if fixable {
			fix = newFix("Select the case", insert(call.Pos(), fiber+".Select("), insert(call.End(), ")"))
		}
		c.report(call, fix, "this Case is dropped, so it never happens; give it to f.Select")
	}
}

// dropped reports whether the value at cur is thrown away, at once or by way
// of a local variable that nothing reads.
func (p *program) dropped(cur inspector.Cursor) bool {
	cur = cur.UnparenEnclosing()
	switch cur.ParentEdgeKind() {
	case edge.ExprStmt_X, edge.DeferStmt_Call, edge.GoStmt_Call:
		return true
	}
	name := assignedTo(cur)
	if name == nil || name.Name == "_" {
		return name != nil
	}
	v := p.variable(name)
	if !isLocal(v) || v.Kind() == types.ResultVar {
		return false
	}
	for _, mention := range p.mentions[v] {
		copied := assignedTo(mention)
		if mention.ParentEdgeKind() != edge.AssignStmt_Lhs && (copied == nil || copied.Name != "_") {
			return false
		}
	}
	return true
}

// assignedTo gives the name that a statement assigns the value at cur to, or nil.
func assignedTo(cur inspector.Cursor) *ast.Ident {
	switch kind, index := cur.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		name, _ := cur.Parent().Node().(*ast.AssignStmt).Lhs[index].(*ast.Ident)
		return name
	case edge.ValueSpec_Values:
		return cur.Parent().Node().(*ast.ValueSpec).Names[index]
	}
	return nil
}

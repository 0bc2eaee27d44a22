package brewvet

// The streams that net/http hides behind io's interfaces. Those of brewhttp park,
// and the others block.

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// ofBody starts the name of a method that is called on the body of a request or a response, in a use.
const ofBody = "Body."

// httpStream resolves a method of a response's body, a request's body or a
// ResponseWriter. In a function that takes a fiber, the last two are brewhttp's.
func (r resolver) httpStream(value ast.Expr, method string) []target {
	if !transfers.MatchString(method) || method == "WriteHeader" {
		return nil
	}
	if owner := bodyOwner(value); owner != nil {
		return r.body(owner, method)
	}
	if r.handlerParam(value, httpWriter) {
		return parkingStream(types.ExprString(value), method)
	}
	return nil
}

// body resolves a method of the body of a request or a response, by where that came from.
func (r resolver) body(message ast.Expr, method string) []target {
	isResponse := httpResponse.hasType(r.firstType(message))
	if !isResponse && !httpRequest.hasType(r.firstType(message)) {
		return nil
	}
	made := r.origin(message)
	if r.handlerParam(made, httpRequest) {
		return parkingStream(types.ExprString(made)+".Body", method)
	}
	if v := r.variable(made); r.owners[v] != nil && !r.shared {
		return []target{{name: v.Name(), unknown: true, param: v, method: ofBody + method}}
	}
	call, ok := made.(*ast.CallExpr)
	if !ok || !isResponse {
		return nil
	}
	switch maker := r.callee(call); {
	case readResponse.hasFunc(maker):
		return r.resolve(call.Args[0], "Read")
	case httpDo.hasFunc(maker):
		return parkingStream("http.Response.Body", method)
	case offloads.hasFunc(maker) || r.calleeBlocks(call):
		advice := "read it inside f.Blocking, or send the request with brewhttp.Do"
		return []target{newTarget("http.Response.Body."+method, summary{Blocks: &trail{Advice: advice}})}
	}
	return nil
}

func parkingStream(stream, method string) []target {
	return []target{newTarget(stream+"."+method, summary{Parks: &trail{}})}
}

func (r resolver) calleeBlocks(call *ast.CallExpr) bool {
	found := r.resolve(call.Fun, "")
	return len(found) > 0 && found[0].Blocks != nil
}

// bodyOwner gives x if expr is x.Body, or else nil.
func bodyOwner(expr ast.Node) ast.Expr {
	if body, ok := expr.(*ast.SelectorExpr); ok && body.Sel.Name == "Body" {
		return body.X
	}
	return nil
}

// readsBody reports whether the request or response at cur has its body read, there or
// by the function that it is passed to.
func (p *program) readsBody(cur inspector.Cursor) bool {
	if bodyOwner(cur.Parent().Node()) != nil {
		return movesData(cur.Parent())
	}
	callee := p.callee(cur.Parent().Node())
	return callee != nil && slices.ContainsFunc(p.summaryOf(callee).Uses, func(u use) bool {
		return cur.ParentEdgeKind() == edge.CallExpr_Args && u.Param == cur.ParentEdgeIndex() && strings.HasPrefix(u.Method, ofBody)
	})
}

// movesData reports whether the stream at cur is passed on, or has a method called that
// reads or writes.
func movesData(cur inspector.Cursor) bool {
	if method, ok := cur.Parent().Node().(*ast.SelectorExpr); ok {
		return transfers.MatchString(method.Sel.Name)
	}
	return cur.ParentEdgeKind() == edge.CallExpr_Args
}

// handlerParam reports whether expr is a parameter of the given type, of a function that
// also takes a fiber.
func (p *program) handlerParam(expr ast.Expr, of nameSet) bool {
	v := p.variable(expr)
	return p.owners[v] != nil && of.hasType(v.Type()) && fiberParam(p.owners[v].sig) != nil
}

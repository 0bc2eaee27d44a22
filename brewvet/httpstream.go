package brewvet

// The streams that net/http hides behind io's interfaces. Those of brewhttp park,
// and the others block.

import (
	"go/ast"
	"go/types"
)

// ofBody starts the name of a method that is called on a response's body, in a use.
const ofBody = "Body."

// httpStream resolves a method of a response's body, a request's body or a
// ResponseWriter. In a function that takes a fiber, the last two are brewhttp's.
func (r resolver) httpStream(value ast.Expr, method string) []target {
	if !transfers.MatchString(method) || method == "WriteHeader" {
		return nil
	}
	if owner := bodyOwner(value); owner != nil && httpResponse.hasType(r.info.TypeOf(owner)) {
		return r.responseBody(owner, method)
	}
	if !r.isHandlerStream(value) {
		return nil
	}
	return []target{newTarget(types.ExprString(value)+"."+method, summary{Parks: &trail{}})}
}

// responseBody resolves a method of a response's body by where the response came from.
func (r resolver) responseBody(response ast.Expr, method string) []target {
	made := r.origin(response)
	if v := r.variable(made); r.owners[v] != nil && !r.shared {
		return []target{{name: v.Name(), unknown: true, param: v, method: ofBody + method}}
	}
	call, ok := made.(*ast.CallExpr)
	if !ok {
		return nil
	}
	switch maker := r.callee(call); {
	case readResponse.hasFunc(maker):
		return r.resolve(call.Args[0], "Read")
	case httpDo.hasFunc(maker):
		return []target{newTarget("http.Response.Body."+method, summary{Parks: &trail{}})}
	case offloads.hasFunc(maker) || r.calleeBlocks(call):
		advice := "read it inside f.Blocking, or send the request with brewhttp.Do"
		return []target{newTarget("http.Response.Body."+method, summary{Blocks: &trail{Advice: advice}})}
	}
	return nil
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

// isHandlerStream reports whether expr is the writer or the request's body of a
// function that also takes a fiber.
func (p *program) isHandlerStream(expr ast.Expr) bool {
	if owner := bodyOwner(expr); owner != nil {
		return p.handlerParam(owner, httpRequest)
	}
	return p.handlerParam(expr, httpWriter)
}

func (p *program) handlerParam(expr ast.Expr, of nameSet) bool {
	v := p.variable(expr)
	return p.owners[v] != nil && of.hasType(v.Type()) && fiberParam(p.owners[v].sig) != nil
}

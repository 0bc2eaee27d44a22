package brewvet

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A target is one thing that a step runs: its callee, or something that the
// callee does with an argument. Its trails start at the step.
type target struct {
	summary
	name   string
	at     ast.Node  // the step, or the argument
	body   *function // its code, if that is in this package
	manner manner

	unknown bool // its code could not be found

	// Set when it is a parameter, or a method of one.
	param    *types.Var
	method   string
	captured bool // by a closure, which is what at refers to
}

// from gives the target as seen from one call earlier.
func (t target) from(call string) target {
	t.Blocks = t.Blocks.from(call)
	t.Parks = t.Parks.from(call)
	t.Unwinds = t.Unwinds.from(call)
	t.Pins = t.Pins.from(call)
	return t
}

func newTarget(name string, s summary) target {
	return target{summary: s, name: name}.from(name)
}

// parks gives the trail by which s parks the fiber before it is over, or nil.
func (s *step) parks() *trail {
	for _, t := range s.targets {
		if t.Parks != nil && !t.manner.has(outsideCall) {
			return t.Parks
		}
	}
	return nil
}

// unwinds gives the trail by which a cancel can unwind from s, or nil.
func (s *step) unwinds() *trail {
	for _, t := range s.targets {
		if t.Unwinds != nil && !t.manner.has(outsideCall|shielded) {
			return t.Unwinds
		}
	}
	return nil
}

// targets gives all that s is known to run.
func (r resolver) targets(s *step) []target {
	var found []target
	blocks := func(name, advice string) {
		found = []target{newTarget(name, summary{Blocks: &trail{Advice: advice}})}
	}
	switch node := s.cur.Node().(type) {
	case *ast.CallExpr:
		found = r.callTargets(node)
	case *ast.UnaryExpr:
		if !inSelect(s.cur) {
			blocks("a channel receive", r.receiveAdvice(node.X))
		}
	case *ast.SendStmt:
		if !inSelect(s.cur) && !r.hasRoom(node.Chan) {
			blocks("a channel send", "use brew.SendTo, or a brew.Chan")
		}
	case *ast.SelectStmt:
		if !hasDefault(node) {
			blocks("a select without default", "use f.Select or brew.Choose")
		}
	case *ast.RangeStmt:
		if isChan(r.info.TypeOf(node.X)) {
			blocks("a range over a channel", r.receiveAdvice(node.X))
		} else if isFunc(r.info.TypeOf(node.X)) {
			found = r.resolve(node.X, "")
		}
	}
	for i := range found {
		if found[i].at == nil {
			found[i].at = s.cur.Node()
		}
		if s.launched() {
			found[i].manner |= onGoroutine
		}
	}
	return found
}

func (p *program) receiveAdvice(ch ast.Expr) string {
	if contextDone.hasFunc(p.callee(ch)) {
		return "sync brew.ContextDone"
	}
	return "use brew.RecvFrom, or a brew.Chan"
}

func (r resolver) callTargets(call *ast.CallExpr) []target {
	if fun := r.info.Types[call.Fun]; fun.IsType() || fun.IsBuiltin() || r.resolvesLiteral(call) {
		return nil
	}
	found := r.resolve(call.Fun, "")
	if len(found) == 0 {
		found = []target{{name: types.ExprString(call.Fun), unknown: true}}
	}
	callee := &found[0]
	if sig, ok := r.info.TypeOf(call.Fun).Underlying().(*types.Signature); ok && callee.unknown && fiberParam(sig) != nil {
		// Unknown code that takes the fiber is held to the library's own convention.
		callee.Parks = &trail{Calls: []string{types.ExprString(call.Fun)}}
		callee.Unwinds = callee.Parks
	}
	args := r.arguments(call)
	name := callee.name
	threaded := slices.ContainsFunc(args, func(arg ast.Expr) bool { return thread.hasFunc(r.callee(r.origin(arg))) })
	for _, u := range callee.Uses {
		if u.outer != nil || u.Param >= len(args) {
			continue
		}
		if threaded && u.Manner.has(onChild) {
			u.Manner |= parallel
		}
		used := args[u.Param : u.Param+1]
		if u.Rest {
			used = args[u.Param:]
		}
		for _, arg := range used {
			for _, t := range r.resolve(arg, u.Method) {
				t.at = ast.Unparen(arg)
				if t.Starts && t.Unwinds == nil && u.Manner.has(scoped) {
					t.Unwinds = &trail{} // the scope waits for the child
				}
				t.manner = t.manner.within(u.Manner)
				found = append(found, t.from(name))
			}
		}
	}
	return found
}

// inSelect reports whether the channel operation at cur is a case of a select.
func inSelect(cur inspector.Cursor) bool {
	if _, send := cur.Node().(*ast.SendStmt); !send {
		cur = cur.UnparenEnclosing().Parent()
		if _, operand := cur.Node().(*ast.SendStmt); operand {
			return false
		}
	}
	return cur.ParentEdgeKind() == edge.CommClause_Comm
}

func hasDefault(statement *ast.SelectStmt) bool {
	for _, clause := range statement.Body.List {
		if clause.(*ast.CommClause).Comm == nil {
			return true
		}
	}
	return false
}

// isChan reports whether t is a channel, or a type parameter limited to channels.
func isChan(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Chan:
		return true
	case *types.Union:
		return isChan(t.Term(0).Type())
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if isChan(embedded) {
				return true
			}
		}
	}
	return false
}

// hasRoom reports whether ch is a local channel that no other function can send
// on and that has a slot for each send of any one path, none of them in a loop.
func (p *program) hasRoom(ch ast.Expr) bool {
	v := p.variable(ch)
	if v == nil || v.Kind() != types.LocalVar || !p.callsBuiltin(p.onlyValue(v), "make") {
		return false
	}
	capacity := p.info.Types[nth(p.onlyValue(v).(*ast.CallExpr).Args, 1)].Value
	if capacity == nil {
		return false
	}
	room, _ := constant.Int64Val(constant.ToInt(capacity))
	sends := map[*function][]*step{}
	for _, mention := range p.mentions[v] {
		switch mention.ParentEdgeKind() {
		case edge.UnaryExpr_X, edge.RangeStmt_X:
		case edge.CallExpr_Args:
			if !p.passedToReceive(mention) {
				return false
			}
		case edge.SendStmt_Chan:
			fn := p.innermost(mention)
			sends[fn] = append(sends[fn], fn.stepAt(mention.Parent()))
			for loop := range mention.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
				if loop.Node().Pos() > v.Pos() {
					return false
				}
			}
		default:
			return false
		}
	}
	for fn, steps := range sends {
		room -= int64(p.newFlow(fn).mostOnOnePath(steps))
	}
	return room >= 0
}

// passedToReceive reports whether the argument at cur becomes a receive-only channel.
func (p *program) passedToReceive(cur inspector.Cursor) bool {
	sig, ok := p.info.TypeOf(cur.Parent().Node().(*ast.CallExpr).Fun).(*types.Signature)
	if !ok || cur.ParentEdgeIndex() >= sig.Params().Len() {
		return false
	}
	ch, ok := sig.Params().At(cur.ParentEdgeIndex()).Type().Underlying().(*types.Chan)
	return ok && ch.Dir() == types.RecvOnly
}

package brewvet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// checkSkipped reports a release that comes after a park and is not deferred. A cancel
// would unwind from the park, and the release would never happen. Tests are left
// alone, since what they leak does not last.
func checkSkipped(c *checker) {
	for _, fn := range c.funcs {
		if fn.summary.Unwinds == nil || fn.sheltered() || c.inTest(fn.body.Pos()) {
			continue
		}
		moves := c.moves(fn)
		for _, release := range moves {
			if !release.gives || release.step.deferred() || c.releasedInCleanup(fn, release) {
				continue
			}
			if park := c.parkBefore(fn, release, moves); park != nil {
				c.report(release.step.cur.Node(), nil,
					"a cancel of %s would unwind past this release of %s; defer it, or use f.Finally if only a failure calls for it",
					park.unwinds(), release.resource)
			}
		}
	}
}

// A move takes a resource or gives it back.
type move struct {
	step     *step // made up, if the move is not a call
	resource string
	kind     string // the same for the two moves of a pair
	gives    bool
}

func (m move) pairs(other move) bool {
	return m.resource == other.resource && m.kind == other.kind
}

// opening is the kind of move that makes a value which needs closing, or closes it.
const opening = "open"

// undoes maps the name of a method to the name of the one that it undoes.
var undoes = map[string]string{
	"release": "acquire", "dec": "inc", "done": "add", "remove": "add", "leave": "join",
	"unregister": "register", "deregister": "register", "unsubscribe": "subscribe",
	"close": opening, "rollback": opening, "end": opening,
}

// moves gives fn's moves, without those of nested literals.
func (p *program) moves(fn *function) []move {
	var found []move
	for _, s := range fn.steps {
		if s.call() != nil && !s.launched() {
			found = append(found, p.callMoves(s, s.call())...)
			found = append(found, p.offloadedMoves(s)...)
		}
	}
	for cur := range fn.cur.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil)) {
		if p.innermost(cur) == fn {
			found = append(found, p.statementMoves(fn, &step{cur: cur})...)
		}
	}
	return found
}

// offloadedMoves gives the moves that s has Blocking make.
func (p *program) offloadedMoves(s *step) []move {
	if !blocking.hasFunc(p.callee(s.call())) {
		return nil
	}
	work := lastArgument(s.call())
	literal := p.literalOf(work)
	if literal == nil {
		return p.callMoves(s, &ast.CallExpr{Fun: work})
	}
	var found []move
	for _, inner := range literal.steps {
		if inner.call() != nil {
			found = append(found, p.callMoves(s, inner.call())...)
		}
	}
	return found
}

// callMoves gives the moves of a call that is made at s.
func (p *program) callMoves(s *step, call *ast.CallExpr) []move {
	if p.callsBuiltin(call, "delete") {
		return []move{{s, types.ExprString(&ast.IndexExpr{X: call.Args[0], Index: call.Args[1]}), "entry", true}}
	}
	receiver := p.receiver(call.Fun)
	if receiver == nil {
		return nil
	}
	resource := types.ExprString(receiver)
	name := strings.TrimPrefix(strings.ToLower(p.object(call.Fun).Name()), "try")
	if name == "add" && len(call.Args) == 1 {
		if n := p.info.Types[call.Args[0]].Value; n != nil && n.Kind() == constant.Int {
			return []move{{s, resource, name, constant.Sign(n) < 0}}
		}
	}
	taken, gives := undoes[name]
	switch {
	case !gives:
		return []move{{s, resource, name, false}}
	case name == "release": // a semaphore, or something from a pool
		return []move{{s, resource, taken, true}, {s, resource, opening, true}}
	}
	return []move{{s, resource, taken, true}}
}

func (p *program) statementMoves(fn *function, s *step) []move {
	// A local variable is usually gone once the cancel has passed, unless it is shared by
	// handlers that come and go.
	outlives := func(expr ast.Expr) bool {
		v := p.variable(expr)
		return v != nil && (!isLocal(v) || fn.manner.has(many) && !fn.declares(v) || p.owners[v] != nil && isMap(v.Type()))
	}
	var found []move
	switch node := s.cur.Node().(type) {
	case *ast.IncDecStmt:
		if outlives(node.X) {
			found = append(found, move{s, types.ExprString(node.X), "count", node.Tok == token.DEC})
		}
	case *ast.AssignStmt:
		for i, left := range node.Lhs {
			if element, ok := left.(*ast.IndexExpr); ok && outlives(element.X) {
				found = append(found, move{s, types.ExprString(element), "entry", false})
			} else if p.opens(left, node.Rhs[min(i, len(node.Rhs)-1)]) {
				found = append(found, move{s, types.ExprString(left), opening, false})
			}
		}
	}
	return found
}

// opens reports whether assigning value to the variable name makes it the owner of
// something that leaks unless it is closed.
func (p *program) opens(name, value ast.Expr) bool {
	_, isCall := value.(*ast.CallExpr)
	v := p.variable(name)
	return isCall && isLocal(v) && closerOf(v.Type()) != "" && !wrappers.hasFunc(p.callee(value))
}

var sockets = namesIn(netPath, `Conn|Listener|PacketConn`)

// closerOf names the method that releases a value of type t, or gives "". brew's
// queues are closed only to say that they are complete.
func closerOf(t types.Type) string {
	if defined := named(t); defined != nil && inLibrary(defined.Obj().Pkg()) && !sockets.hasType(t) {
		return ""
	}
	for _, name := range []string{"Close", "Release", "Rollback"} {
		if hasMethod(t, name) {
			return name
		}
	}
	if hasMethod(t, "End") && hasMethod(t, "SpanContext") {
		return "End"
	}
	return ""
}

// releasedInCleanup reports whether the same release is also deferred, by Go or by the
// scope, anywhere in the declaration that fn is part of.
func (p *program) releasedInCleanup(fn *function, release move) bool {
	same := func(m move) bool { return m.gives && m.resource == release.resource }
	outermost := fn
	for outer := range p.enclosing(fn.cur) {
		outermost = outer
	}
	for cur := range outermost.cur.Preorder((*ast.SelectorExpr)(nil), (*ast.FuncLit)(nil), (*ast.FuncDecl)(nil)) {
		inner := p.byNode[cur.Node()]
		if inner == nil {
			if p.handsOnRelease(cur, release) {
				return true
			}
			continue
		}
		isCleanup := inner.manner.has(later|stored) || p.inCleanup(cur)
		if slices.ContainsFunc(p.moves(inner), func(m move) bool {
			return same(m) && (isCleanup || m.step.deferred() && !inner.manner.has(onGoroutine))
		}) {
			return true
		}
	}
	return false
}

// handsOnRelease reports whether the selector at cur is the same release as a method
// value, for somebody to call later.
func (p *program) handsOnRelease(cur inspector.Cursor, release move) bool {
	method := cur.Node().(*ast.SelectorExpr)
	return undoes[strings.ToLower(method.Sel.Name)] != "" && types.ExprString(method.X) == release.resource &&
		cur.ParentEdgeKind() != edge.CallExpr_Fun && !blocking.hasFunc(p.callee(cur.Parent().Node()))
}

// parkBefore gives a step from which a cancel can unwind while the resource is taken
// and the release is still to come, or nil.
func (p *program) parkBefore(fn *function, release move, moves []move) *step {
	var takes, gives, all []*step
	for _, m := range moves {
		all = append(all, m.step)
		if m.pairs(release) && m.gives {
			gives = append(gives, m.step)
		} else if m.pairs(release) {
			takes = append(takes, m.step)
		}
	}
	starts := takes
	if len(takes) == 0 && p.takenByParent(fn, release) {
		starts = []*step{entry}
	}
	if len(starts) == 0 {
		return nil
	}
	flow := p.newFlow(fn, all...)
	holding := flow.reach(starts, slices.Concat(takes, gives))
	for _, s := range fn.steps {
		take := holding[s]
		if take == nil || s.unwinds() == nil || s.deferred() || slices.Contains(takes, s) ||
			take != entry && take.cur.Contains(s.cur) {
			continue
		}
		if flow.reach([]*step{s}, takes)[release.step] != nil {
			return s
		}
	}
	return nil
}

// takenByParent reports whether fn is a child that is left to release what its parent took.
func (p *program) takenByParent(fn *function, release move) bool {
	parent := p.innermost(fn.cur.Parent())
	return parent != nil && fn.manner.has(onChild) && slices.ContainsFunc(p.moves(parent), func(m move) bool {
		return !m.gives && m.pairs(release) && m.step.cur.Node().End() < fn.body.Pos()
	})
}

package brewvet

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// checkNoPark reports a fiber that parks while it holds a lock of package sync,
// on which the next fiber would block the worker for good, and one that locks
// its thread or is called back by C, where parking is a fatal error.
func checkNoPark(c *checker) {
	const advice = "a fiber that wants the lock meanwhile would block the worker for good; park outside it, or use a brew.Mutex"
	const inC = "%s parks in a callback from C, which is a fatal error; post to an inbox instead"
	for _, fn := range c.funcs {
		underLock := c.stepsUnderLock(fn)
		for _, s := range fn.steps {
			if parks, lock := s.parks(), underLock[s]; parks != nil && lock != nil {
				c.report(s.cur.Node(), nil, "%s parks after %s: %s", parks, types.ExprString(lock.call().Fun), advice)
			}
			if parks := s.parks(); parks != nil && exportedToC(fn) {
				c.report(s.cur.Node(), nil, inC, parks)
			}
			for _, t := range s.targets {
				if t.Parks != nil && t.manner.has(fromC) {
					c.report(t.at, nil, inC, t.Parks)
				}
				if t.Parks != nil && t.manner.has(locked) {
					c.report(t.at, nil, "%s parks while %s holds a lock: %s", t.Parks, s.targets[0].name, advice)
				}
			}
		}
	}
	c.eachOnFiber(func(_ *step, t target) {
		if t.Pins != nil {
			c.report(t.at, nil, "%s on a fiber makes its next park a fatal error; move the work that needs the thread into f.Blocking", t.Pins)
		}
	})
}

// exportedToC reports whether fn has cgo's export directive.
func exportedToC(fn *function) bool {
	decl, ok := fn.cur.Node().(*ast.FuncDecl)
	return ok && decl.Doc != nil && slices.ContainsFunc(decl.Doc.List, func(comment *ast.Comment) bool {
		return strings.HasPrefix(comment.Text, "//export ")
	})
}

// lockBalance reports whether fn is a helper that takes a mutex for its caller, or
// one that starts by releasing its caller's. The former does nothing else, or returns
// the function that unlocks.
func (p *program) lockBalance(fn *function) (locks, unlocks bool) {
	for cur := range fn.cur.Preorder((*ast.SelectorExpr)(nil)) {
		method := p.object(cur.Node().(ast.Expr))
		if unlockers.has(method) {
			returned := slices.ContainsFunc(fn.results, func(result ast.Expr) bool {
				return isFunc(p.info.TypeOf(result)) && encloses(result, cur.Node().Pos())
			})
			return locks && returned, !locks && !returned
		}
		locks = locks || lockers.has(method)
	}
	onlyLocks := locks && fn.sig.Results().Len() == 0 && len(fn.steps) == 1
	return onlyLocks, false
}

// stepsUnderLock maps each step that runs with a mutex held to the step that
// locked it. A step counts if it can follow the lock and cannot follow the
// unlock, so that locking and unlocking under one condition raises no alarm.
func (p *program) stepsUnderLock(fn *function) map[*step]*step {
	locks := map[string][]*step{}
	var unlocks []*step
	for _, s := range fn.steps {
		switch {
		case len(s.targets) == 0 || s.call() == nil || s.deferred() || s.launched():
		case s.targets[0].Locks:
			locks[p.mutexOf(s)] = append(locks[p.mutexOf(s)], s)
		case s.targets[0].Unlocks:
			unlocks = append(unlocks, s)
		}
	}
	if len(locks) == 0 {
		return nil
	}
	flow := p.newFlow(fn)
	held := map[*step]*step{}
	for _, mutex := range slices.Sorted(maps.Keys(locks)) {
		// An unlock that matches no lock by name may release any of them.
		releases := slices.DeleteFunc(slices.Clone(unlocks), func(s *step) bool {
			return p.mutexOf(s) != mutex && locks[p.mutexOf(s)] != nil
		})
		free := flow.reach(releases, locks[mutex])
		for s, lock := range flow.reach(locks[mutex], releases) {
			if free[s] == nil && (!s.deferred() || p.runsBeforeUnlock(fn, s, mutex)) {
				held[s] = lock
			}
		}
	}
	return held
}

// runsBeforeUnlock reports whether fn has deferred unlocking mutex by the time
// that it defers s.
func (p *program) runsBeforeUnlock(fn *function, s *step, mutex string) bool {
	return slices.ContainsFunc(fn.steps[:slices.Index(fn.steps, s)], func(earlier *step) bool {
		return earlier.deferred() && len(earlier.targets) > 0 && earlier.targets[0].Unlocks && p.mutexOf(earlier) == mutex
	})
}

// mutexOf names the mutex that s locks or unlocks.
func (p *program) mutexOf(s *step) string {
	if receiver := p.receiver(s.call().Fun); receiver != nil {
		return types.ExprString(receiver)
	}
	return types.ExprString(s.call().Fun)
}

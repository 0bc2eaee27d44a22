// Package brewvet is an analyzer that finds the misuse of brew that Go's types
// allow. The command of the same name runs it, and docs/brewvet.md shows each
// rule on wrong and right code.
//
// It works in two stages. The first summarizes what each function does when it
// is called (blocks, parks, runs a callback and how), and hands the summaries
// from package to package as facts. The second applies the rules, one to a file.
package brewvet

import (
	"fmt"
	"go/ast"

	"golang.org/x/tools/go/analysis"
)

// Analyzer reports misuse of brew. A diagnostic's category is the name of its rule.
var Analyzer = &analysis.Analyzer{
	Name: "brewvet",
	Doc: `report misuse of brew's fibers, handles and events

The rules:

	escape        a Child or Group that may outlive its scope or leave its fiber
	wrongfiber    a *Fiber used by another fiber or by a goroutine
	freeze        a call that blocks the worker instead of parking the fiber
	nopark        parking under a lock of package sync, on a locked thread or under C
	earlycleanup  a Go defer that releases what a child still uses
	swallow       a recover that would stop a cancel
	unsynced      an Event or Case that is built and dropped
	outcome       a Go defer that takes a nil error for success
	deferpark     cleanup in a Go defer that a cancel can cut short
	skipped       a release after a park, which a cancel would skip
	outercontext  a Blocking function that ignores its context for another
	discard       a race over values that need closing
	shared        a variable or a map written in parallel without a lock
	shardstate    a shard's state that leaves brewkit.On

A "//brewvet:ignore reason" comment silences the line that it ends, or the
next one if it stands alone.`,
	Requires: []*analysis.Analyzer{summarizer},
	Run:      run,
}

var rules = []struct {
	name  string
	check func(*checker)
}{
	{"escape", checkEscape},
	{"wrongfiber", checkWrongFiber},
	{"freeze", checkFreeze},
	{"nopark", checkNoPark},
	{"earlycleanup", checkEarlyCleanup},
	{"swallow", checkSwallow},
	{"unsynced", checkUnsynced},
	{"outcome", checkOutcome},
	{"deferpark", checkDeferPark},
	{"skipped", checkSkipped},
	{"outercontext", checkOuterContext},
	{"discard", checkDiscard},
	{"shared", checkShared},
	{"shardstate", checkShardState},
}

func run(pass *analysis.Pass) (any, error) {
	p := pass.ResultOf[summarizer].(*program)
	if inLibrary(p.pkg) {
		return nil, nil
	}
	for _, comment := range p.unexplained {
		pass.ReportRangef(comment, "ignore: say why this line is safe: %s reason", ignoreDirective)
	}
	for _, rule := range rules {
		rule.check(&checker{program: p, pass: pass, rule: rule.name, reported: map[line]bool{}})
	}
	return nil, nil
}

// A checker applies one rule to one package.
type checker struct {
	*program
	pass     *analysis.Pass
	rule     string
	reported map[line]bool
}

// report reports node, unless its line is ignored or has been reported under
// this rule. The fix may be nil.
func (c *checker) report(node ast.Node, fix *analysis.SuggestedFix, format string, args ...any) {
	at := c.lineOf(node.Pos())
	if c.ignored[at] || c.reported[at] {
		return
	}
	c.reported[at] = true
	diagnostic := analysis.Diagnostic{
		Pos:      node.Pos(),
		End:      node.End(),
		Category: c.rule,
		Message:  c.rule + ": " + fmt.Sprintf(format, args...),
	}
	if fix != nil {
		diagnostic.SuggestedFixes = []analysis.SuggestedFix{*fix}
	}
	c.pass.Report(diagnostic)
}

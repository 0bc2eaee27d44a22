package brewvet

// This file is what the analyzer knows of brew. Calls into the library are
// judged by what it promises, never by how it is written.

import (
	"go/types"
	"strings"
)

const (
	brewPath  = "github.com/brew/brew"
	inboxPath = brewPath + "/inbox"
	netPath   = brewPath + "/brewnet"
	httpPath  = brewPath + "/brewhttp"
	testPath  = brewPath + "/brewtest"
)

var (
	fiberType   = namesIn(brewPath, `Fiber`)
	handleTypes = namesIn(brewPath, `Child|Group`)
	eventType   = namesIn(brewPath, `Event`)
	caseType    = namesIn(brewPath, `Case`)
	queueTypes  = newNameSet(map[string]string{brewPath: `Chan`, inboxPath: `Inbox|Calls`})

	// neverParks lists the calls that take a fiber and do not park it, unless
	// their callback does.
	neverParks = newNameSet(map[string]string{
		brewPath: `Fiber\.(Brew|Go|Defer|Finally|Rand|Context|Canceler|Cause|Spawner|Contained|Shield)|` +
			`Start|NewGroup|FromChan|Contained|Spawner\.\w+|Param\.\w+`,
		netPath: `AdoptListener|Conn\.Stream`,
	})
	runners  = newNameSet(map[string]string{brewPath: `Run`, testPath: `Run|Explore|Search`})
	starters = namesIn(brewPath, `Fiber\.(Brew|Go)|Start|Group\.Go|Spawner\.(Brew|Go)`)
	binders  = namesIn(brewPath, `Bind|BindValue`)
	mapChan  = namesIn(brewPath, `MapChan`)
	// fiberBound lists the calls whose result goes on using the fiber.
	fiberBound = newNameSet(map[string]string{brewPath: `\w+\.All`, inboxPath: `\w+\.All`, netPath: `Conn\.Stream`})

	// callbacks says how calls run a callback that takes no fiber.
	callbacks = []struct {
		of     nameSet
		manner manner
	}{
		{namesIn(brewPath, `(Fiber\.)?Blocking|Abandonable`), onGoroutine},
		{namesIn(brewPath, `Fiber\.Shield`), scoped | shielded},
		{namesIn(brewPath, `Fiber\.(Defer|Finally)`), later | shielded},
		{namesIn(brewPath, `(Fiber\.)?(Scope|WithContext|Graceful|Contained|Timeout)`), scoped},
		{namesIn(brewPath, `Wrap|Guard|WithNack|Event\.Then`), later},
		{namesIn(brewPath, `(Mutex|Param)\.With|RaceWith`), inPlace},
	}
)

func inLibrary(pkg *types.Package) bool {
	if pkg == nil {
		return false
	}
	switch pkg.Path() {
	case brewPath, inboxPath, netPath, httpPath, testPath:
		return true
	}
	return strings.HasPrefix(pkg.Path(), brewPath+"/internal/")
}

// fiberParam gives sig's first *brew.Fiber parameter, or nil.
func fiberParam(sig *types.Signature) *types.Var {
	for param := range sig.Params().Variables() {
		if fiberType.hasType(param.Type()) {
			return param
		}
	}
	return nil
}

// librarySummary derives the summary of one of brew's functions from its name
// and signature.
func librarySummary(fn *types.Func) summary {
	var s summary
	sig := fn.Signature()
	twin, isTwin := strings.CutSuffix(fn.Name(), "Context")
	switch {
	case fiberParam(sig) != nil || sig.Recv() != nil && fiberType.hasType(sig.Recv().Type()):
		if !neverParks.has(fn) {
			s.Parks = &trail{}
		}
	case runners.has(fn):
		s.Blocks = &trail{Advice: "call the function with this fiber, or start it as a child"}
	case isTwin && twin != "" && sig.Recv() != nil:
		s.Blocks = &trail{Advice: "call " + twin + " with the fiber"}
	}
	for i := range sig.Params().Len() {
		if mapChan.has(fn) && sig.Params().At(i).Name() == "out" {
			s.Feeds = []int{i}
		}
		t := sig.Params().At(i).Type()
		rest := sig.Variadic() && i == sig.Params().Len()-1
		if rest {
			t = t.(*types.Slice).Elem()
		}
		if callback, ok := t.Underlying().(*types.Signature); ok {
			s.Uses = append(s.Uses, use{Param: i, Rest: rest, Manner: callbackManner(fn, callback)})
			if starters.has(fn) && !rest {
				s.Lends = append(s.Lends, i)
			}
		}
	}
	return s
}

func callbackManner(fn *types.Func, callback *types.Signature) manner {
	if fiberParam(callback) != nil {
		return onChild
	}
	for _, known := range callbacks {
		if known.of.has(fn) {
			return known.manner
		}
	}
	return stored
}

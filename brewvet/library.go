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
	kitPath   = brewPath + "/brewkit"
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
		netPath:  `Adopt(Listener|PacketConn)|Conn\.Stream|NewOutbox|Outbox\.Post|StdDialer`,
		kitPath:  `NewFlight|Topic\.Subscribe`,
		testPath: `Errorf|NewHost|Partition|Heal|Calm`,
	})
	// neverUnwinds lists the calls that park and return a cancel as an error, unless
	// their callback unwinds.
	neverUnwinds = newNameSet(map[string]string{
		brewPath: `(Fiber\.)?(Blocking|Scope|WithContext|Timeout)|Abandonable|Future\.WaitOrCancel`,
		httpPath: `Do|Delegate`,
	})

	runners   = newNameSet(map[string]string{brewPath: `Run`, testPath: `Run|Explore|Search`})
	starters  = newNameSet(map[string]string{brewPath: `Fiber\.(Brew|Go)|Start|Group\.Go|Spawner\.(Brew|Go)`, testPath: `NewHost`})
	cleanups  = namesIn(brewPath, `Fiber\.(Defer|Finally)`)
	binders   = namesIn(brewPath, `Bind|BindValue`)
	blocking  = namesIn(brewPath, `(Fiber\.)?Blocking`)
	offloads  = namesIn(brewPath, `(Fiber\.)?Blocking|Abandonable`)
	mapChan   = namesIn(brewPath, `MapChan`)
	thread    = namesIn(brewPath, `Thread`)
	onShard   = namesIn(kitPath, `On|OnContext`)
	httpDo    = namesIn(httpPath, `Do`)
	stdDialer = namesIn(netPath, `StdDialer`)
	newOutbox = namesIn(netPath, `NewOutbox`)
	// fiberBound lists the calls whose result goes on using the fiber.
	fiberBound = newNameSet(map[string]string{brewPath: `\w+\.All`, inboxPath: `\w+\.All`, netPath: `Conn\.Stream`})

	// callbacks says how calls run a callback that takes no fiber.
	callbacks = []mannerOf{
		{offloads, onGoroutine | parallel},
		{namesIn(brewPath, `Fiber\.Shield`), scoped | shielded},
		{cleanups, later | shielded},
		{namesIn(brewPath, `(Fiber\.)?(WithContext|Graceful|Timeout)`), scoped | timed},
		{newNameSet(map[string]string{brewPath: `(Fiber\.)?(Scope|Contained)`, kitPath: `Retry`}), scoped},
		{newNameSet(map[string]string{brewPath: `Wrap|Guard|WithNack|Event\.Then`, kitPath: `Watch\.When`}), later},
		{newNameSet(map[string]string{brewPath: `(Mutex|Param)\.With|RaceWith`, kitPath: `RWMutex\.\w+|Watch\.Wait|Hedge`}), inPlace},
	}
	// children says how calls run a callback that takes a fiber, if there is more
	// to it than one new fiber on the same worker.
	children = []mannerOf{
		{onShard, onChild | parallel},
		{newNameSet(map[string]string{httpPath: `Handle`, kitPath: `NewShards`}), onChild | parallel | many},
		{newNameSet(map[string]string{
			brewPath:  `Map|MapChan`,
			inboxPath: `Calls\.Serve`,
			netPath:   `Listener\.Serve|WhenReadable`,
			httpPath:  `Bridge\.Handler`,
			kitPath:   `NewFlight`,
		}), onChild | many},
	}
)

type mannerOf struct {
	calls  nameSet
	manner manner
}

func inLibrary(pkg *types.Package) bool {
	if pkg == nil {
		return false
	}
	switch pkg.Path() {
	case brewPath, inboxPath, netPath, httpPath, kitPath, testPath:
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
	s.Starts = starters.has(fn)
	twin, isTwin := strings.CutSuffix(fn.Name(), "Context")
	switch {
	case fiberParam(sig) != nil || sig.Recv() != nil && fiberType.hasType(sig.Recv().Type()):
		if !neverParks.has(fn) {
			s.Parks = &trail{}
		}
		if !neverUnwinds.has(fn) {
			s.Unwinds = s.Parks
		}
		if stdDialer.has(fn) {
			s.ResultBlocks = &trail{Advice: useBrewnet}
		}
	case runners.has(fn):
		s.Blocks = &trail{Advice: "call the function with this fiber, or start it as a child"}
	case isTwin && twin != "" && sig.Params().Len() > 0 && contextType.hasType(sig.Params().At(0).Type()):
		s.Blocks = &trail{Advice: "call " + twin + " with the fiber"}
	}
	for i := range sig.Params().Len() {
		if mapChan.has(fn) && sig.Params().At(i).Name() == "out" {
			s.Feeds = []int{i}
		}
		if newOutbox.has(fn) && sockets.hasType(sig.Params().At(i).Type()) {
			s.Lends = []int{i}
		}
		t := sig.Params().At(i).Type()
		rest := sig.Variadic() && i == sig.Params().Len()-1
		if rest {
			t = t.(*types.Slice).Elem()
		}
		if callback, ok := t.Underlying().(*types.Signature); ok {
			s.Uses = append(s.Uses, use{Param: i, Rest: rest, Manner: callbackManner(fn, callback)})
			if (starters.has(fn) || cleanups.has(fn)) && !rest {
				s.Lends = append(s.Lends, i)
			}
		}
	}
	return s
}

func callbackManner(fn *types.Func, callback *types.Signature) manner {
	table, otherwise := callbacks, stored
	if fiberParam(callback) != nil {
		table, otherwise = children, onChild
	}
	for _, known := range table {
		if known.calls.has(fn) {
			return known.manner
		}
	}
	return otherwise
}

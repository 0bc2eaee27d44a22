package brewvet

// This file is what the analyzer knows of the standard library and of a few
// common modules. What blocks in the standard library is listed, not inferred:
// deep down nearly everything can, printing too.

import (
	"go/ast"
	"go/constant"
	"go/types"
	"net"
	"regexp"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const (
	useBlocking = "move it into f.Blocking"
	useBrewnet  = "use brewnet, or move it into f.Blocking"

	pgxResults = `Rows\.Next|Row\.Scan|BatchResults\.\w+`
)

var (
	sleep     = namesIn("time", `Sleep`)
	resolvers = namesIn("net", `Resolve(IP|TCP|UDP)Addr`)

	blockers = []struct {
		calls  nameSet
		advice string
	}{
		{sleep, "use f.Sleep"},
		{namesIn("sync", `WaitGroup\.Wait`), "start children and let their scope join them, or " + useBlocking},
		{namesIn("sync", `Cond\.Wait`), "wait on a brew.Gate, a brew.Chan or a brewkit.Watch"},
		{resolvers, useBlocking},
		{namesIn("net/http", `(Client\.)?(Do|Get|Head|Post|PostForm)`), "use brewhttp.Do"},
		{namesIn("net/http", `(Server\.)?((ListenAnd)?Serve(TLS)?|Shutdown)`), "use brewhttp.Serve"},
		{newNameSet(map[string]string{
			"net/http":          `\w+\.RoundTrip`,
			"net/http/httputil": `ReverseProxy\.ServeHTTP`,
		}), "use brewhttp.Do or brewhttp.Delegate"},
		{namesIn("golang.org/x/time/rate", `Limiter\.WaitN?`), "use brewkit.Throttle"},
		{namesIn("golang.org/x/sync/singleflight", `Group\.Do`), "use a brewkit.Flight"},
		{namesIn("golang.org/x/sync/semaphore", `Weighted\.Acquire`), "use a brew.Semaphore"},
		{newNameSet(map[string]string{
			"net":        `Dial(Timeout|TCP|Unix)?|Dialer\.Dial\w*|\w*([cC]onn|Listener)\.(Read|Write|Accept)\w*`,
			"crypto/tls": `Dial\w*|Dialer\.Dial\w*|Conn\.(Read|Write|Handshake\w*)`,
		}), useBrewnet},
		{newNameSet(map[string]string{
			"database/sql": `(DB|Conn|Tx|Stmt)\.(Begin|Commit|Conn|Exec|Ping|Prepare|Query|Rollback)\w*|Rows\.Next\w*|Row\.Scan`,
			"fmt":          `Scan(f|ln)?`,
			"io":           `PipeReader\.Read|PipeWriter\.Write`,
			"net":          `(Resolver\.)?Lookup\w+`,
			"net/rpc":      `Dial\w*|Client\.Call|(Server\.)?(Accept|ServeConn|ServeCodec)`,
			"net/smtp":     `Dial|SendMail|NewClient|Client\.(Auth|Data|Hello|Mail|Noop|Quit|Rcpt|Reset|StartTLS|Verify)`,
			"os":           `Process\.Wait`,
			"os/exec":      `Cmd\.(Run|Wait|Output|CombinedOutput)`,

			"github.com/jackc/pgx/v4": pgxResults,
			"github.com/jackc/pgx/v5": pgxResults,
			"google.golang.org/grpc":  `ClientConn\.(Invoke|NewStream|WaitForStateChange)|Server\.(Serve|GracefulStop)`,
		}), useBlocking},
	}

	// wrappers lists the constructors whose result reads or writes their arguments.
	wrappers = newNameSet(map[string]string{
		"bufio":           `New\w+`,
		"compress/flate":  `New\w+`,
		"compress/gzip":   `New\w+`,
		"compress/zlib":   `New\w+`,
		"encoding/base64": `New(De|En)coder`,
		"encoding/csv":    `New\w+`,
		"encoding/gob":    `New\w+`,
		"encoding/json":   `New\w+`,
		"encoding/xml":    `New\w+`,
		"io":              `(Limit|Tee|Multi)Reader|MultiWriter|NopCloser`,
		"net/http":        `MaxBytesReader`,
		"net/textproto":   `New\w+`,
	})
	// transfers matches the methods of a stream, wrapped or not, that move its data.
	transfers = regexp.MustCompile(`^(Read|Write|Decode|Encode|Flush|Scan|Peek|Discard|Token|More|PrintfLine)`)

	// readers and writers list the calls that move the data of their first
	// argument in a way that their summaries miss.
	readers = newNameSet(map[string]string{"fmt": `Fscan(f|ln)?`, "net/http": `ReadRequest|ReadResponse`})
	writers = newNameSet(map[string]string{
		"html/template": `Template\.Execute(Template)?`,
		"net/http":      `(Request|Response)\.Write`,
		"text/template": `Template\.Execute(Template)?`,
	})

	commandPipes = namesIn("os/exec", `Cmd\.Std(in|out|err)Pipe`)
	contextType  = namesIn("context", `Context`)
	contextDone  = namesIn("context", `Context\.Done`)
	readResponse = namesIn("net/http", `ReadResponse`)
	stdin        = namesIn("os", `Stdin`)
	httpRequest  = namesIn("net/http", `Request`)
	httpResponse = namesIn("net/http", `Response`)
	httpWriter   = namesIn("net/http", `ResponseWriter`)

	lockThread = namesIn("runtime", `LockOSThread`)
	lockers    = namesIn("sync", `(Mutex|RWMutex|Locker)\.R?Lock`)
	unlockers  = namesIn("sync", `(Mutex|RWMutex|Locker)\.R?Unlock`)
	onceMakers = namesIn("sync", `OnceFunc|OnceValues?`)
	sorters    = namesIn("sort", `Slice|SliceStable`)
	// launchers lists the calls that keep their last argument to run it on a goroutine.
	launchers = newNameSet(map[string]string{
		"context":           `AfterFunc`,
		"net/http":          `(ServeMux\.)?Handle(Func)?`,
		"net/http/httptest": `New\w*Server`,
		"time":              `AfterFunc`,
	})

	// cCallbacks lists the calls that turn their first argument into a function for C to call.
	cCallbacks = newNameSet(map[string]string{
		"github.com/ebitengine/purego": `NewCallback`,
		"golang.org/x/sys/windows":     `NewCallback(CDecl)?`,
		"syscall":                      `NewCallback(CDecl)?`,
	})

	// loggers lists the modules that are trusted like package log. Some of them
	// wait for a flush on the way to a fatal exit.
	loggers = regexp.MustCompile(`^(k8s\.io/klog|go\.uber\.org/zap|github\.com/(golang/glog|rs/zerolog|sirupsen/logrus))(/|$)`)
	// prompt lists common calls that use a channel inside and, as they are
	// ordinarily used, wait for nothing.
	prompt = newNameSet(map[string]string{
		"github.com/google/go-cmp/cmp":                   `Diff|Equal`,
		"github.com/prometheus/client_golang/prometheus": `Registry\.(Register|Unregister)`,
		"github.com/stretchr/testify/mock":               `Mock\.MethodCalled`,
		"golang.org/x/sync/errgroup":                     `Group\.Go`,
	})
)

// trusted reports whether the package is taken to block only where this file says.
func trusted(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	if pass.Module != nil && pass.Module.Path != "" {
		return pass.Module.Path == "std" || loggers.MatchString(path)
	}
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".") && first != "command-line-arguments"
}

// withListed adds to fn's inferred summary what the lists say of it.
func withListed(fn *types.Func, s summary) summary {
	for _, blocker := range blockers {
		if blocker.calls.has(fn) {
			return summary{Blocks: &trail{Advice: blocker.advice}}
		}
	}
	switch {
	case prompt.has(fn):
		s.Blocks = nil
	case lockThread.has(fn):
		s.Pins = &trail{}
	case lockers.has(fn):
		s = summary{Locks: true}
	case unlockers.has(fn):
		s = summary{Unlocks: true}
	case onceMakers.has(fn):
		s.Uses = []use{{Manner: stored | locked}}
	case readers.has(fn):
		s.Uses = []use{{Method: "Read"}}
	case writers.has(fn):
		s.Uses = []use{{Method: "Write"}}
	case logsAndPanics(fn):
		s.Rethrows = true
	case cCallbacks.has(fn):
		s.Uses = []use{{Manner: stored | fromC}}
	case sorters.has(fn):
		s.Uses = []use{{Param: 1}}
	case launchers.has(fn):
		s.Uses = []use{{Param: fn.Signature().Params().Len() - 1, Manner: onGoroutine}}
	}
	return s
}

// logsAndPanics reports whether fn is log.Panic or one of its kind.
func logsAndPanics(fn *types.Func) bool {
	return strings.HasPrefix(fn.Name(), "Panic") && (fn.Pkg().Path() == "log" || loggers.MatchString(fn.Pkg().Path()))
}

// resolvesLiteral reports whether call resolves a constant address with no
// host name in it, which takes no look-up.
func (p *program) resolvesLiteral(call *ast.CallExpr) bool {
	if !resolvers.hasFunc(p.callee(call)) {
		return false
	}
	address := p.info.Types[nth(call.Args, 1)].Value
	if address == nil {
		return false
	}
	host, _, err := net.SplitHostPort(constant.StringVal(address))
	if err != nil {
		host = constant.StringVal(address)
	}
	return host == "" || net.ParseIP(host) != nil
}

package freeze

import (
	"bufio"
	"context"
	"crypto/tls"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net"
	web "net/http"
	"os"
	"os/exec"
	"sort"
	"sync"
	clock "time"

	fibers "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
	"github.com/brew/brew/inbox"
)

func waits(f *fibers.Fiber, wg *sync.WaitGroup, cond *sync.Cond) {
	clock.Sleep(1)             // want `^freeze: time.Sleep blocks every fiber of this worker; use f.Sleep$`
	wg.Wait()                  // want `sync.WaitGroup.Wait blocks`
	defer wg.Wait()            // want `sync.WaitGroup.Wait blocks`
	(*sync.WaitGroup).Wait(wg) // want `sync.WaitGroup.Wait blocks`
	cond.Wait()                // want `sync.Cond.Wait blocks`
}

func channels[C ~chan int](f *fibers.Fiber, ch chan int, generic C, nested chan chan int) {
	ch <- 1              // want `a channel send blocks`
	<-f.Context().Done() // want `a channel receive blocks`
	for range ch {       // want `a range over a channel blocks`
	}
	for range generic { // want `a range over a channel blocks`
	}
	select { // want `a select without default blocks .* use f.Select`
	case <-ch:
	case ch <- 1:
	}
	select {
	case <-<-nested: // want `a channel receive blocks`
	case ch <- <-ch: // want `a channel receive blocks`
	default:
		<-ch // want `a channel receive blocks`
	}
	go fmt.Println(<-ch) // want `a channel receive blocks`
}

func buffersThatCanFill(f *fibers.Fiber) {
	looped := make(chan int, 1)
	for i := range 2 {
		looped <- i // want `a channel send blocks`
	}
	twice := make(chan int, 1)
	twice <- 1 // want `a channel send blocks`
	twice <- 2 // want `a channel send blocks`
	shared := make(chan int, 1)
	go func(ch chan int) { ch <- 1 }(shared)
	shared <- 1 // want `a channel send blocks`
}

func outside(f *fibers.Fiber, db *sql.DB, l net.Listener, tcp *net.TCPConn, secure *tls.Conn) {
	net.Dial("tcp", "127.0.0.1:1")             // want `net.Dial blocks .* use brewnet`
	net.LookupHost("localhost")                // want `net.LookupHost blocks`
	net.ResolveUDPAddr("udp", "localhost:1")   // want `net.ResolveUDPAddr blocks`
	conn, _ := l.Accept()                      // want `net.Listener.Accept blocks`
	conn.Read(nil)                             // want `net.Conn.Read blocks`
	tcp.Write(nil)                             // want `net.TCPConn.Write blocks`
	secure.Handshake()                         // want `tls.Conn.Handshake blocks`
	web.Get("/")                               // want `http.Get blocks .* brewhttp.Do`
	response, _ := web.DefaultClient.Do(nil)   // want `http.Client.Do blocks`
	io.ReadAll(response.Body)                  // want `io.ReadAll -> http.Response.Body.Read blocks`
	db.QueryRowContext(f.Context(), "").Scan() // want `sql.Row.Scan blocks`
	exec.Command("true").Run()                 // want `exec.Cmd.Run blocks`
	bufio.NewScanner(os.Stdin).Scan()          // want `os.Stdin.Read blocks`
}

type session struct {
	net.Conn
	lines *bufio.Reader
}

func newSession(conn net.Conn) *session {
	return &session{Conn: conn, lines: bufio.NewReader(conn)}
}

func socketsInDisguise(f *fibers.Fiber, conn net.Conn, s *session) {
	io.Copy(io.Discard, conn)         // want `io.Copy -> net.Conn.Read blocks`
	fmt.Fprintln(conn, "hello")       // want `fmt.Fprintln -> net.Conn.Write blocks`
	json.NewDecoder(conn).Decode(nil) // want `json.NewDecoder -> net.Conn.Read blocks`
	helpers.ReadLine(conn)            // want `helpers.ReadLine -> net.Conn.Read blocks`
	var w io.Writer = conn
	buffered := bufio.NewWriter(w)
	buffered.Flush()         // want `bufio.NewWriter -> net.Conn.Write blocks`
	s.Write(nil)             // want `net.Conn.Write blocks`
	s.lines.ReadString('\n') // want `bufio.NewReader -> net.Conn.Read blocks`
}

func twins(f *fibers.Fiber, gate *fibers.Gate, calls *inbox.Calls[int, int]) {
	gate.WaitContext(f.Context())                                     // want `brew.Gate.WaitContext blocks .* call Wait with the fiber`
	calls.DoContext(f.Context(), 1)                                   // want `DoContext blocks .* call Do with the fiber`
	fibers.After(1).SyncContext(f.Context())                          // want `SyncContext blocks`
	fibers.Run(f.Context(), func(*fibers.Fiber) error { return nil }) // want `brew.Run blocks`
}

func throughHelpers(f *fibers.Fiber, ch chan int, wg *sync.WaitGroup) {
	retry()                     // want `freeze.retry -> helpers.Retry -> deep.Backoff -> time.Sleep blocks`
	helpers.Connect().Ask()     // want `deep.Client.Ask -> deep.Client.await -> a channel receive blocks`
	helpers.First(ch)           // want `helpers.First -> a channel receive blocks`
	helpers.First[int](ch)      // want `helpers.First -> a channel receive blocks`
	helpers.WaitFor(wg)         // want `helpers.WaitFor -> sync.WaitGroup.Wait blocks`
	helpers.Call(wg.Wait)       // want `helpers.Call -> sync.WaitGroup.Wait blocks`
	helpers.Doze(f)             // want `helpers.Doze -> time.Sleep blocks`
	for range helpers.Pages() { // want `helpers.Pages -> .* time.Sleep blocks`
	}
	waits(f, wg, nil) // It takes the fiber, and is reported where it blocks.
}

func retry() { helpers.Retry() }

var (
	nap      = clock.Sleep
	warmOnce = sync.OnceFunc(retry)
)

func throughValues(f *fibers.Fiber, wg *sync.WaitGroup, once *sync.Once) {
	wait := wg.Wait
	wait() // want `sync.WaitGroup.Wait blocks`
	nap(1) // want `time.Sleep blocks`
	closure := func() { clock.Sleep(1) }
	closure()                      // want `closure -> time.Sleep blocks`
	warmOnce()                     // want `freeze.retry -> .* blocks`
	once.Do(retry)                 // want `sync.Once.Do -> freeze.retry -> .* blocks`
	helpers.CallAll(wg.Done, wait) // want `helpers.CallAll -> sync.WaitGroup.Wait blocks`
	sort.Slice(nil, func(int, int) bool {
		wait() // want `sync.WaitGroup.Wait blocks`
		return true
	})
	f.Defer(wait) // want `brew.Fiber.Defer -> sync.WaitGroup.Wait blocks`
}

type (
	store    interface{ load() }
	sqlStore struct{ db *sql.DB }
	querier  interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	service struct{ store store }
)

func (s sqlStore) load() { s.db.Ping() }

func newService(s store) *service { return &service{store: s} }

func loadFrom(f *fibers.Fiber, s store) { s.load() }

func throughInterfaces(f *fibers.Fiber, q querier) {
	loadFrom(f, sqlStore{})             // want `freeze.loadFrom -> freeze.sqlStore.load -> sql.DB.Ping blocks`
	newService(sqlStore{}).store.load() // want `freeze.sqlStore.load -> sql.DB.Ping blocks`
	q.QueryContext(f.Context(), "")     // want `freeze.querier.QueryContext blocks`
}

func inClosures(ctx context.Context) error {
	return fibers.Run(ctx, func(f *fibers.Fiber) error {
		defer func() {
			clock.Sleep(1) // want `time.Sleep blocks`
		}()
		f.Select(fibers.After(1).Then(func(clock.Time) {
			clock.Sleep(1) // want `time.Sleep blocks`
		}))
		return f.Timeout(1, func() error {
			helpers.Call(func() {
				clock.Sleep(1) // want `time.Sleep blocks`
			})
			return nil
		})
	})
}

func runJob(job func()) {
	fibers.Run(context.Background(), func(*fibers.Fiber) error {
		job()
		return nil
	})
}

func jobOnFiber() {
	runJob(retry) // want `freeze.runJob -> freeze.retry -> .* blocks`
}

type keepsFiber struct{ f *fibers.Fiber }

func (k keepsFiber) loop() {
	k.f.Yield()
	clock.Sleep(1) // want `time.Sleep blocks`
}

func ping(n int) { pong(n - 1) }

func pong(n int) {
	ping(n)
	clock.Sleep(1)
}

func recursive(f *fibers.Fiber) {
	ping(1) // want `freeze.ping -> freeze.pong -> time.Sleep blocks`
	var walk func(int)
	walk = func(n int) {
		walk(n - 1)
		clock.Sleep(1)
	}
	walk(1) // want `walk -> time.Sleep blocks`
}

func longChain(f *fibers.Fiber) {
	a1() // want `^freeze: freeze.a1 -> freeze.a2 -> freeze.a3 -> freeze.a4 -> \.\.\. -> freeze.a9 -> .* -> time.Sleep blocks`
}

func a1()  { a2() }
func a2()  { a3() }
func a3()  { a4() }
func a4()  { a5() }
func a5()  { a6() }
func a6()  { a7() }
func a7()  { a8() }
func a8()  { a9() }
func a9()  { a10() }
func a10() { a11() }
func a11() { a12() }
func a12() { a13() }
func a13() { a14() }
func a14() { clock.Sleep(1) }

func twoSendsOnOnePath(f *fibers.Fiber, err error) {
	result := make(chan error, 1)
	if err != nil {
		result <- err // want `a channel send blocks`
	}
	result <- nil // want `a channel send blocks`
}

func listedTransfers(f *fibers.Fiber, conn net.Conn, cmd *exec.Cmd, request *web.Request) {
	fmt.Fscan(conn)                                             // want `fmt.Fscan -> net.Conn.Read blocks`
	request.Write(conn)                                         // want `net.Conn.Write blocks`
	response, _ := web.ReadResponse(bufio.NewReader(conn), nil) // want `net.Conn.Read blocks`
	io.ReadAll(response.Body)                                   // want `net.Conn.Read blocks`
	output, _ := cmd.StdoutPipe()
	bufio.NewScanner(output).Scan() // want `exec.Cmd.StdoutPipe.Read blocks`
}

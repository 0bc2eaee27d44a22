package freeze

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	web "net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"testing"
	"text/template"
	clock "time"

	"golang.org/x/sync/errgroup"

	fibers "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
	"github.com/brew/brew/inbox"
)

func parks(f *fibers.Fiber, gate *fibers.Gate, calls *inbox.Calls[int, int], ch chan int) {
	f.Sleep(1)
	gate.Wait(f)
	calls.Do(f, 1)
	calls.Call(f.Context(), 1).Wait(f)
	fibers.FromChan(f, ch).Recv(f)
	fibers.ContextDone(f.Context()).Sync(f)
	f.WithContext(context.Background(), func() error { return nil })
	helpers.Pause(f)
}

func channelsThatNeverWait(f *fibers.Fiber, ch chan int) {
	select {
	case v, ok := (<-ch):
		fmt.Println(v, ok, len(ch))
	case ch <- 1:
	default:
	}
	close(ch)
	result := make(chan error, 1)
	go func() { <-result }()
	go helpers.First(result)
	result <- nil
}

func elsewhere(f *fibers.Fiber, wg *sync.WaitGroup, box *inbox.Inbox[int]) {
	f.Blocking(func(context.Context) error {
		helpers.Call(func() { clock.Sleep(1) })
		return nil
	})
	fibers.Blocking(f, slowAnswer)
	go retry()
	go func() { wg.Wait() }()
	wg.Go(retry)
	helpers.Async(retry)
	helpers.Keep(retry)
	clock.AfterFunc(1, retry)
	context.AfterFunc(f.Context(), retry)
	web.HandleFunc("/", func(web.ResponseWriter, *web.Request) { retry() })
	box.OnDrop(func(int) {})
	lazily := sync.OnceFunc(retry)
	go lazily()
}

func inAnErrgroup(f *fibers.Fiber, g *errgroup.Group) error {
	g.Go(func() error {
		retry()
		return nil
	})
	return f.Blocking(func(context.Context) error { return g.Wait() })
}

func slowAnswer(context.Context) (int, error) {
	clock.Sleep(1)
	return 42, nil
}

func offFiber(ctx context.Context, gate *fibers.Gate, ch chan int) {
	<-ch
	gate.WaitContext(ctx)
	fibers.Run(ctx, func(*fibers.Fiber) error { return nil })
}

func everyday(f *fibers.Fiber, t *testing.T, mu *sync.RWMutex, pool *sync.Pool, wg *sync.WaitGroup, page *template.Template) {
	log.Print("hello")
	slog.InfoContext(f.Context(), "hello")
	fmt.Println("hello")
	fmt.Fprintln(os.Stderr, "hello")
	json.NewEncoder(os.Stdout).Encode(1)
	page.Execute(new(bytes.Buffer), nil)
	t.Log("hello")
	t.Cleanup(retry)
	mu.Lock()
	pool.Put(pool.Get())
	mu.Unlock()
	wg.Add(1)
	wg.Done()
	_, cancel := context.WithTimeout(f.Context(), 1)
	cancel()
	_, stop := signal.NotifyContext(f.Context(), os.Interrupt)
	stop()
	rand.Read(nil)
	regexp.MustCompile("a").MatchString("a")
	os.ReadFile("config.json")
	helpers.ReadLine(strings.NewReader("line"))
	t.Fatal("goodbye")
}

func nearTheNetwork(f *fibers.Fiber, conn net.Conn, response *web.Response, rows *sql.Rows, server *web.Server) {
	net.SplitHostPort("127.0.0.1:1")
	net.ResolveUDPAddr("udp", "127.0.0.1:1")
	net.ResolveTCPAddr("tcp", ":1")
	url.Parse("/")
	l, _ := net.Listen("tcp", "127.0.0.1:0")
	l.Addr()
	l.Close()
	conn.SetReadDeadline(clock.Now())
	fmt.Println(conn, conn.RemoteAddr())
	bufio.NewReader(conn).Buffered()
	conn.Close()
	web.NewRequest("GET", "/", conn)
	response.Header.Get("Etag")
	response.Body.Close()
	recorded := httptest.NewRecorder().Result()
	io.ReadAll(recorded.Body)
	sql.Open("driver", "")
	rows.Scan()
	exec.Command("true").String()
	server.Close()
}

func handler(f *fibers.Fiber, w web.ResponseWriter, r *web.Request) error {
	io.Copy(w, r.Body)
	web.Error(w, "no", web.StatusTeapot)
	return json.NewEncoder(w).Encode(1)
}

type (
	memoryStore struct{}
	memoryConn  struct{ net.Conn }
	cache       interface {
		Get(key string) *web.Response
	}
	retrier struct{ sleep func(clock.Duration) }
	endless struct{ r io.Reader }
)

func (memoryStore) load() {}

func (memoryConn) Read([]byte) (int, error) { return 0, io.EOF }

func plainRetrier() retrier { return retrier{clock.Sleep} }

func otherImplementations(f *fibers.Fiber, c cache) {
	loadFrom(f, memoryStore{})
	var conn net.Conn = memoryConn{}
	conn.Read(nil)
	c.Get("key")
	retrier{sleep: f.Sleep}.sleep(1)
}

func even(n int) bool { return n == 0 || odd(n-1) }

func odd(n int) bool { return n != 0 && even(n-1) }

func recursiveAndHarmless(f *fibers.Fiber, e *endless) {
	even(10)
	e.r = io.MultiReader(e.r, e.r)
	io.ReadAll(e.r)
}

func oneSendOnEachPath(f *fibers.Fiber, err error) {
	result := make(chan error, 1)
	go helpers.First(result)
	if err != nil {
		result <- err
		return
	}
	result <- nil
}

func cannedResponse(f *fibers.Fiber) {
	canned := &web.Response{Body: io.NopCloser(strings.NewReader("{}"))}
	io.ReadAll(canned.Body)
}

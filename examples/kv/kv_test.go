package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

// startServer serves on loopback until the test ends, and returns the port.
func startServer(t *testing.T) string {
	ports, done := make(chan string), make(chan error, 1)
	go func() {
		defer close(ports)
		done <- brew.Run(t.Context(), func(f *brew.Fiber) error {
			listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer listener.Close()
			ports <- fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
			return serve(f, listener)
		})
	}()
	t.Cleanup(func() {
		if err := <-done; !errors.Is(err, brew.ErrCanceled) {
			t.Error("the server ended with", err)
		}
	})
	return <-ports
}

type connection struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func connect(t *testing.T, port string) *connection { return dial(t, "tcp", "127.0.0.1:"+port) }

func dial(t *testing.T, network, address string) *connection {
	conn, err := net.Dial(network, address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return &connection{conn, t, bufio.NewReader(conn)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *connection) send(text string) {
	if _, err := io.WriteString(c, text+"\r\n"); err != nil {
		c.t.Error(err)
	}
}

// reply reads one reply, and gives an array as its elements with spaces between.
func (c *connection) reply() string {
	line, err := c.in.ReadString('\n')
	line = strings.TrimSuffix(line, "\r\n")
	switch {
	case err != nil:
		return err.Error()
	case line == "$-1", line == "*-1":
		return "nil"
	case line[0] == '$':
		text, _ := c.in.ReadString('\n')
		return strings.TrimSuffix(text, "\r\n")
	case line[0] == '*':
		elements := make([]string, line[1]-'0')
		for i := range elements {
			elements[i] = c.reply()
		}
		return strings.Join(elements, " ")
	}
	return line
}

func (c *connection) ask(command string) string {
	c.send(command)
	return c.reply()
}

// want checks a reply, or how an error begins. An empty command only reads.
func (c *connection) want(command, want string) {
	c.t.Helper()
	if command != "" {
		c.send(command)
	}
	if got := c.reply(); got != want && (want[0] != '-' || !strings.HasPrefix(got, want)) {
		c.t.Errorf("%.60q gave %.100q, want %q", command, got, want)
	}
}

// block returns once the server has taken up a BLPOP, which it does before it
// sends the PONG.
func (c *connection) block(blpop string) { c.want("PING\r\n"+blpop, "+PONG") }

func TestCommands(t *testing.T) {
	c := connect(t, startServer(t))
	for _, step := range [][2]string{
		{"ping", "+PONG"},
		{"\r\nECHO hello", "hello"},
		{"GET a", "nil"},
		{"SET a 41", "+OK"},
		{"INCR a", ":42"},
		{"GET a", "42"},
		{"SET a 9223372036854775807 EX 100", "+OK"},
		{"INCR a", "-ERR increment"},
		{"SET a 1 EX 0", "-ERR invalid expire"},
		{"SET a 1 EX 9223372036854775807", "-ERR invalid expire"},
		{"SET a 1 NX", "-ERR syntax"},
		{"RPUSH a x", "-WRONGTYPE"},
		{"BLPOP a 1", "-WRONGTYPE"},
		{"RPUSH l x y", ":2"},
		{"RPUSH m z", ":1"},
		{"GET l", "-WRONGTYPE"},
		{"INCR l", "-WRONGTYPE"},
		{"BLPOP none m l 0", "m z"},
		{"BLPOP none m l l 0", "l x"},
		{"DEL a l m none", ":2"},
		{"BLPOP l 0.001", "nil"},
		{"BLPOP l -1", "-ERR timeout"},
		{"BLPOP l 1m", "-ERR timeout"},
		{"GET", "-ERR wrong number"},
		{"*1\r\n$4\r\na\r\nb", "-ERR unknown command 'a  b'"},
		{"PING", "+PONG"},
	} {
		c.want(step[0], step[1])
	}
}

func TestExpiryFreesKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore()
		c := &client{store: s}
		check(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
			f.Go(s.sweep, brew.Daemon())
			for _, command := range []string{
				"SET asked 1 PX 50", "SET unasked 1 EX 1", "SET kept 1 EX 1", "SET kept 2", "RPUSH l x", "BLPOP l m 0",
			} {
				words := strings.Fields(command)
				c.run(f, words[0], words[1:])
			}
			f.Sleep(49 * time.Millisecond)
			before := s.isString("asked")
			f.Sleep(time.Millisecond)
			if !before || s.isString("asked") {
				t.Error("the key did not expire at 50 ms")
			}
			f.Sleep(time.Second + 100*time.Millisecond)
			return nil
		}))
		if got := fmt.Sprint(s.values, s.expiries, s.lists); got != "map[kept:2] map[] map[]" {
			t.Error("the store holds", got)
		}
	})
}

func TestPipeline(t *testing.T) {
	c := connect(t, startServer(t))
	const n = 5000
	go c.send(strings.Repeat("INCR n\r\n", n))
	for i := range n {
		c.want("", fmt.Sprint(":", i+1))
	}
}

func TestPipelineLargerThanTheBacklog(t *testing.T) {
	c := connect(t, startServer(t))
	value := strings.Repeat("x", 4000)
	c.want("SET k "+value, "+OK")
	const n = 4 * maxBacklog / 4000
	c.send(strings.Repeat("GET k\r\n", n))
	for range n {
		c.want("", value)
	}
}

func TestClientThatWritesEverythingBeforeItReads(t *testing.T) {
	c := connect(t, startServer(t))
	value := strings.Repeat("x", 4000)
	const n = maxBacklog / 4100
	c.send(strings.Repeat("ECHO "+value+"\r\n", n))
	for range n {
		c.want("", value)
	}
}

func TestBLPOPServesWaitersInOrder(t *testing.T) {
	onBoth(t, func(connect func() *connection) {
		first, second, pusher := connect(), connect(), connect()
		first.block("BLPOP a b 0")
		second.block("BLPOP b 0")
		first.send("ECHO sent-while-waiting")
		pusher.want("RPUSH b 1 2 3", ":3")
		first.want("", "b 1")
		first.want("", "sent-while-waiting")
		second.want("", "b 2")
		pusher.want("BLPOP b 0", "b 3")
	})
}

func TestBLPOPThatTimesOutLosesNothing(t *testing.T) {
	port := startServer(t)
	const n = 200
	pusher, popper := connect(t, port), connect(t, port)
	var pushing sync.WaitGroup
	defer pushing.Wait()
	pushing.Go(func() {
		for i := range n {
			time.Sleep(time.Millisecond)
			pusher.ask(fmt.Sprint("RPUSH l ", i))
		}
	})
	for i := 0; i < n; {
		switch got := popper.ask("BLPOP other l 0.001"); got {
		case "nil":
		case fmt.Sprint("l ", i):
			i++
		default:
			t.Fatalf("got %q, want element %d", got, i)
		}
	}
}

func TestBLPOPOfAClientThatLeftTakesNothing(t *testing.T) {
	port := startServer(t)
	gone, c := connect(t, port), connect(t, port)
	gone.block("BLPOP l 0" + strings.Repeat("\r\nPING", 100))
	check(t, gone.Conn.(*net.TCPConn).CloseWrite())
	gone.want("", "EOF")
	c.want("RPUSH l x", ":1")
	c.want("BLPOP l 1", "l x")
}

func TestBLPOPGivesUpWhenAHangUpWouldGoUnseen(t *testing.T) {
	c := connect(t, startServer(t))
	c.send("BLPOP l 0" + strings.Repeat("\r\nSET a "+strings.Repeat("x", 4000), maxQueued/4000))
	c.want("", "-ERR too many commands")
	c.want("", "+OK")
}

func TestPublish(t *testing.T) {
	onBoth(t, func(connect func() *connection) {
		subscriber, publisher := connect(), connect()
		subscriber.want("SUBSCRIBE news", "subscribe news :1")
		publisher.want("PUBLISH news hello", ":1")
		publisher.want("PUBLISH sport goal", ":0")
		subscriber.want("", "message news hello")
		subscriber.want("PING x", "pong x")
		subscriber.want("GET a", "-ERR Can't execute 'get'")
		subscriber.want("UNSUBSCRIBE", "unsubscribe news :0")
		publisher.want("PUBLISH news hello", ":0")
	})
}

func TestSlowSubscriberIsDropped(t *testing.T) {
	port := startServer(t)
	slow, quick, publisher := connect(t, port), connect(t, port), connect(t, port)
	slow.want("SUBSCRIBE c", "subscribe c :1")
	quick.want("SUBSCRIBE c", "subscribe c :1")
	payload := strings.Repeat("x", 512<<10)
	publish := strings.TrimSuffix(string(appendArray(nil, 3, "PUBLISH", "c", payload)), "\r\n")
	for sent, reached := 0, ":2"; reached != ":1"; sent += len(payload) {
		if sent > 10*maxBacklog {
			t.Fatal("the slow subscriber is still there")
		}
		reached = publisher.ask(publish)
		quick.want("", "message c "+payload)
	}
	if _, err := io.Copy(io.Discard, slow); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("its connection is still open")
	}
}

func TestHTTPRequestRunsNothing(t *testing.T) {
	port := startServer(t)
	connect(t, port).transcript("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET a 1")
	connect(t, port).want("GET a", "nil")
}

func TestBadCommandGetsAnErrorAndAClose(t *testing.T) {
	port := startServer(t)
	half := strings.Repeat("x", maxCommandBytes/2+1)
	for _, bad := range []string{
		"*x",
		"*99999999",
		"*1\r\n:1",
		"*1\r\n$-5",
		"*1\r\n$9223372036854775807",
		"*1\r\n$1\r\nlonger",
		strings.Repeat("x", 2*maxLineBytes),
		string(appendArray(nil, 3, "SET", half, half)),
	} {
		c := connect(t, port)
		c.want("PING\r\n"+bad, "+PONG")
		c.want("", "-ERR Protocol error")
		c.want("", "EOF")
	}
}

// tool runs one of Redis's own programs against the server.
func tool(t *testing.T, port, stdin, name string, args ...string) string {
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(name, "is not installed; Debian has it in redis-tools")
	}
	cmd := exec.CommandContext(t.Context(), name, append([]string{"-h", "127.0.0.1", "-p", port}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

func TestRedisCLI(t *testing.T) {
	port := startServer(t)
	got := tool(t, port, "set k \"two words\" ex 60\nget k\nrpush l a b\nblpop m l 1\n", "redis-cli")
	if want := "OK\ntwo words\n2\nl\na\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	tool(t, port, strings.Repeat("INCR n\r\n", 1000), "redis-cli", "--pipe")
	connect(t, port).want("GET n", "1000")
}

func TestRedisBenchmark(t *testing.T) {
	port := startServer(t)
	for _, pipeline := range []string{"1", "16"} {
		tool(t, port, "", "redis-benchmark", "-q", "-n", "1600", "-c", "10", "-P", pipeline, "-t", "ping,set,get,incr,rpush")
	}
	connect(t, port).want("GET counter:__rand_int__", "3200")
}

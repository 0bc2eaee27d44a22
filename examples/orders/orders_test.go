package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew/internal/testkit"
)

// A pipeListener is an in-memory network, so that the service runs on virtual time.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "shop"} }

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
}

type fixture struct {
	*customers
	log       testkit.Log
	interrupt func()
}

// withService runs test against the service, and then checks the books.
func withService(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		ctx, interrupt := context.WithCancel(t.Context())
		x := &fixture{customers: newCustomers("http://shop/orders"), interrupt: interrupt}
		x.client.Transport = &http.Transport{DialContext: listener.dial}
		s := newShop()
		served := make(chan error)
		go func() { served <- serve(ctx, listener, s, x.log.Logger()) }()

		test(t, x)
		interrupt()
		testkit.NoError(t, <-served)
		testkit.NoError(t, x.report(io.Discard, s))
		x.log.Want(t)
	})
}

const (
	coffee = `{"item":"coffee","quantity":2}`
	cake   = `{"item":"cake","quantity":1}`
)

// fill places as many slow orders as there is room for.
func (x *fixture) fill(patience time.Duration) *sync.WaitGroup {
	var wg sync.WaitGroup
	for range maxRunning + maxWaiting {
		wg.Go(func() { x.order(cake, patience) })
		synctest.Wait()
	}
	return &wg
}

func TestReceipt(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		status, sale, err := x.post(t.Context(), coffee)
		testkit.NoError(t, err)
		testkit.Equal(t, status, http.StatusOK)
		testkit.Equal(t, sale, receipt{order{"coffee", 2}, "a bag of beans", 2500})
		x.bought["coffee"] += 2
	})
}

func TestBadOrders(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		for _, body := range []string{
			"",
			`{"item":"tea",`,
			`{"item":"tea"}`,
			`{"item":"tea","quantity":-1}`,
			`{"item":"tea","quantity":1.5}`,
			`{"item":"milk","quantity":1}`,
			coffee + coffee,
			coffee + strings.Repeat(" ", maxOrderBytes),
		} {
			if status := x.order(body, time.Minute); status != http.StatusBadRequest {
				t.Errorf("%.40q got %d, want 400", body, status)
			}
		}
	})
}

func TestStockIsNeverOversold(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() { x.order(`{"item":"tea","quantity":200}`, time.Minute) })
		}
		wg.Wait()
		testkit.Equal(t, x.statuses[http.StatusOK], 2)
		testkit.Equal(t, x.statuses[http.StatusConflict], 8)
	})
}

func TestOverloadIsRefused(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		accepted := x.fill(time.Minute)
		testkit.Equal(t, x.order(coffee, time.Minute), http.StatusServiceUnavailable)
		accepted.Wait()
		testkit.Equal(t, x.statuses[http.StatusOK], maxRunning+maxWaiting)
	})
}

func TestLeavingAbandonsTheOrder(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		x.fill(time.Second).Wait()
		synctest.Wait()
		testkit.Equal(t, x.left, maxRunning+maxWaiting)
		start := time.Now()
		testkit.Equal(t, x.order(coffee, time.Minute), http.StatusOK)
		testkit.Equal(t, time.Since(start), catalogue["coffee"].quoteTime)
	})
}

func TestPanicFailsOneOrder(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		var beside sync.WaitGroup
		beside.Go(func() { testkit.Equal(t, x.order(cake, time.Minute), http.StatusOK) })
		testkit.Equal(t, x.order(`{"item":"gremlin","quantity":3}`, time.Minute), http.StatusInternalServerError)
		x.log.Want(t, "orders/shop.go:")
		beside.Wait()
	})
}

func TestInterruptDrains(t *testing.T) {
	withService(t, func(t *testing.T, x *fixture) {
		accepted := x.fill(time.Minute)
		x.interrupt()
		time.Sleep(3 * time.Second) // there is room again
		testkit.Equal(t, x.order(coffee, time.Minute), http.StatusServiceUnavailable)
		accepted.Wait()
		testkit.Equal(t, x.statuses[http.StatusOK], maxRunning+maxWaiting)
	})
}

func TestReportNoticesMissingStock(t *testing.T) {
	s := newShop()
	s.stock["tea"]--
	err := newCustomers("").report(io.Discard, s)
	testkit.Equal(t, fmt.Sprint(err), "the stock of tea does not add up")
}

func TestDemonstration(t *testing.T) {
	var out strings.Builder
	testkit.NoError(t, demonstrate(t.Context(), &out, 300*time.Millisecond))
	for _, want := range []string{"200 OK", " 2  400", " 1  500", "shop.go:", "add up."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the summary lacks %q:\n%s", want, &out)
		}
	}
}

// start runs the command until the test ends, and returns a function that gives
// the next URL that it prints.
func start(t *testing.T, addr, debugPort string) (nextURL func() string) {
	r, w := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(t.Context(), w, addr, debugPort)
		w.Close()
	}()
	t.Cleanup(func() { testkit.NoError(t, <-done) })
	lines := bufio.NewScanner(r)
	return func() string {
		lines.Scan()
		return lines.Text()[strings.LastIndex(lines.Text(), " ")+1:]
	}
}

func TestServesAndShowsItsFibers(t *testing.T) {
	nextURL := start(t, "127.0.0.1:0", "0")
	debugURL, ordersURL := nextURL(), nextURL()
	testkit.Equal(t, newCustomers(ordersURL).order(coffee, time.Minute), http.StatusOK)

	response, err := http.Get(debugURL + "?format=text")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	tree, err := io.ReadAll(response.Body)
	testkit.NoError(t, err)
	if !strings.Contains(string(tree), "service.go:") {
		t.Errorf("the tree does not show the service:\n%s", tree)
	}
}

func TestDebugTakesNoHost(t *testing.T) {
	err := run(t.Context(), io.Discard, "", "127.0.0.1:6060")
	if !strings.Contains(fmt.Sprint(err), "-debug takes a free port") {
		t.Errorf("got %v", err)
	}
}

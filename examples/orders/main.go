// Orders is a small HTTP service on brew. Start reading at shop.go, which handles
// an order on fibers, and go on to service.go, which connects that to net/http.
//
// On its own it puts the service under load, and prints what happened:
//
//	go run ./examples/orders
//
// With -addr it serves until it is interrupted:
//
//	go run ./examples/orders -addr 127.0.0.1:8080
//	curl -d '{"item":"coffee","quantity":2}' http://127.0.0.1:8080/orders
//
// With -debug 6060 it also shows its fibers at http://127.0.0.1:6060/.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/brew/brew/brewhttp"
)

func main() {
	addr := flag.String("addr", "", "serve on this `address` until interrupted, instead of running the demonstration")
	debugPort := flag.String("debug", "", "show the fibers on this `port` of 127.0.0.1")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills the process
	if err := run(ctx, os.Stdout, *addr, *debugPort); err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, addr, debugPort string) error {
	if debugPort != "" {
		// The page shows the program's insides, so it is for this machine alone.
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", debugPort))
		if err != nil {
			return fmt.Errorf("-debug takes a free port, such as 6060: %w", err)
		}
		defer listener.Close()
		fmt.Fprintf(out, "showing the fibers at http://%s/\n", listener.Addr())
		go http.Serve(listener, brewhttp.Debug()) //nolint:errcheck // ends when the listener is closed
	}
	if addr == "" {
		return demonstrate(ctx, out, 2*time.Second)
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	fmt.Fprintf(out, "taking orders at http://%s/orders\n", listener.Addr())
	return serve(ctx, listener, newShop(), slog.Default())
}

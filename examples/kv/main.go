// Kv is a small server that speaks the Redis protocol. Every client has a fiber,
// and all of them share one store that has no lock.
//
//	go run . -addr 127.0.0.1:6380
//	redis-cli -p 6380 set greeting hello
//
// It knows PING, ECHO, QUIT, GET, SET (with EX or PX), DEL, INCR, RPUSH, BLPOP,
// SUBSCRIBE, UNSUBSCRIBE and PUBLISH, and answers them as redis-server does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const maxClients = 10_000

func main() {
	addr := flag.String("addr", "127.0.0.1:6380", "the `address` to listen on")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := brew.Run(ctx, func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", *addr)
		if err != nil {
			return err
		}
		defer listener.Close()
		fmt.Println("listening on", listener.Addr())
		return serve(f, listener)
	})
	if err != nil && !errors.Is(err, brew.ErrCanceled) {
		log.Fatal(err)
	}
}

func serve(f *brew.Fiber, listener *brewnet.Listener) error {
	s := newStore()
	f.Go(s.sweep, brew.Daemon())
	return listener.Serve(f, maxClients, s.serveClient)
}

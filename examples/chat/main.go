// Chat serves WebSocket chat rooms over TLS, and a page from which to use them.
//
//	go run . -addr 127.0.0.1:8443
//
// Open the address that it prints. Without -cert and -key, the server makes its
// own certificate, which the browser asks you to accept.
//
// Each member has one fiber, which reads. Writing needs no fiber: a speaker puts
// its message in the [brewnet.Outbox] of every member. All the fibers run on one
// worker, so the rooms have no lock.
//
// Other clients connect to wss://HOST/ws?room=ROOM&name=NAME. They send text
// messages, and receive events as JSON.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	maxConnections = 10_000
	defaultPace    = 10 // messages a second
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8443", "the `address` to listen on")
	certFile := flag.String("cert", "", "the certificate, as a PEM `file`")
	keyFile := flag.String("key", "", "the certificate's key, as a PEM `file`")
	pace := flag.Float64("pace", defaultPace, "how many `messages` a second each member may send")
	flag.Parse()
	if *pace <= 0 {
		log.Fatal("-pace must be more than 0")
	}
	cert, err := certificate(*certFile, *keyFile)
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = brew.Run(ctx, func(f *brew.Fiber) error {
		listener, err := brewnet.ListenTLS(f, "tcp", *addr, &tls.Config{Certificates: []tls.Certificate{cert}})
		if err != nil {
			return err
		}
		defer listener.Close()
		fmt.Printf("listening on https://%s/\n", listener.Addr())
		return listener.Serve(f, maxConnections, newServer(rate.Limit(*pace)).serve)
	})
	if err != nil && !errors.Is(err, brew.ErrCanceled) {
		log.Fatal(err)
	}
}

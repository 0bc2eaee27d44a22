// Cluster spreads work over several processes through a NATS queue group. Start
// reading at member.go, which is all that a real service needs.
//
// On its own it starts a NATS server and three members, overloads them, stops one
// half-way, and checks that no request was lost:
//
//	go run .
//
// With -url it uses that NATS server instead. With -member as well, it is one
// member, until it is interrupted:
//
//	go run . -url nats://127.0.0.1:4222 -member alice
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	url := flag.String("url", "", "use the NATS server at this `URL`, instead of starting one")
	member := flag.String("member", "", "be one member with this `name`, instead of running the demonstration")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills the process
	var err error
	switch {
	case *member == "":
		err = demonstrate(ctx, os.Stdout, *url)
	case *url == "":
		log.Fatal("-member needs the -url of a NATS server")
	default:
		err = runMember(ctx, os.Stdout, *url, *member)
	}
	if err != nil {
		log.Fatal(err)
	}
}

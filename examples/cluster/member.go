package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

const (
	subject = "shout"
	group   = "shouters" // NATS gives each request to one of the group's members

	maxRunning = 4
	maxWaiting = 8
	workTime   = 20 * time.Millisecond
)

// A reply has these headers, and one of these outcomes.
const (
	memberHeader  = "Member"
	outcomeHeader = "Outcome"

	done   = "done"
	busy   = "busy" // not started: safe to send again
	failed = "failed"
)

// runMember answers requests until ctx ends, and then finishes those it has.
func runMember(ctx context.Context, out io.Writer, url, name string) error {
	conn, err := nats.Connect(url, nats.Name(name))
	if err != nil {
		return err
	}
	defer conn.Close()

	jobs := inbox.NewCalls[[]byte, []byte](maxWaiting, inbox.DropNewest)
	var replying sync.WaitGroup
	subscription, err := conn.QueueSubscribe(subject, group, func(request *nats.Msg) {
		// This is NATS's goroutine. It never waits, so no backlog can hide in front of
		// the inbox: what does not fit is refused at once.
		result, accepted := jobs.TryCall(context.Background(), request.Data)
		if !accepted {
			reply(request, name, busy, nil)
			return
		}
		replying.Go(func() {
			if data, err := result.WaitContext(context.Background()); err != nil {
				reply(request, name, failed, []byte(err.Error()))
			} else {
				reply(request, name, done, data)
			}
		})
	})
	if err != nil {
		return err
	}

	// Stopping goes from the outside in. The member leaves the group, takes what was
	// already on its way, closes the inbox, finishes the jobs and sends the replies.
	leave := func() {
		if subscription.Drain() != nil {
			jobs.Close()
		}
	}
	subscription.SetClosedHandler(func(string) { jobs.Close() })
	if err := conn.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(out, "ready")

	finished := 0 // shared by the handlers, without a lock
	shout := func(f *brew.Fiber, text []byte) ([]byte, error) {
		if len(text) == 0 {
			return nil, errors.New("there is nothing to shout")
		}
		f.Sleep(workTime) // stands in for real work
		finished++
		return bytes.ToUpper(text), nil
	}
	// The member is in the group already, so it must drain even if ctx has ended.
	defer context.AfterFunc(ctx, leave)()
	err = brew.Run(context.WithoutCancel(ctx), func(f *brew.Fiber) error { return jobs.Serve(f, maxRunning, shout) })
	replying.Wait()
	fmt.Fprintln(out, "finished", finished)
	return errors.Join(err, conn.Flush())
}

func reply(request *nats.Msg, member, outcome string, data []byte) {
	header := nats.Header{memberHeader: {member}, outcomeHeader: {outcome}}
	err := request.RespondMsg(&nats.Msg{Header: header, Data: data})
	if errors.Is(err, nats.ErrMaxPayload) && outcome == done {
		reply(request, member, failed, []byte("the reply is too large for the NATS server"))
	} else if err != nil {
		slog.Error("cannot reply", "err", err)
	}
}

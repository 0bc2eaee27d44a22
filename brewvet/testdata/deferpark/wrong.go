package deferpark

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewnet"
)

func parks(f *brew.Fiber, conn *brewnet.Conn, done *brew.Chan[int]) {
	defer conn.Write(f, []byte("bye")) // want `^deferpark: a cancel can interrupt brewnet.Conn.Write in this defer; use f.Defer$`
	defer func() { done.Send(f, 1) }() // want `brew.Chan.Send in this defer`
	defer farewell(f, conn)            // want `deferpark.farewell -> brewnet.Conn.Write`
}

func farewell(f *brew.Fiber, conn *brewnet.Conn) { conn.Write(f, []byte("bye")) }

func endedContext(f *brew.Fiber, tx interface{ Rollback(context.Context) error }) {
	defer f.Blocking(tx.Rollback) // want `gives brew.Fiber.Blocking a context that has ended`
	defer func() {                // want `gives brew.Fiber.Blocking a context that has ended`
		f.Blocking(func(ctx context.Context) error { return tx.Rollback(ctx) })
	}()
}

func audits(f *brew.Fiber, r *http.Request) {
	defer brewhttp.Do(f, nil, r) // want `gives brewhttp.Do a context that has ended`
}

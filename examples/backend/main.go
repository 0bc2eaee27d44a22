// Backend keeps accounts, and makes transfers between them, over HTTP. Each request
// has a worker of its own, so the service uses every core, and it has no lock.
//
//	go run .
//	curl -d '{"id":"ann","currency":"EUR","balance":100}' 127.0.0.1:8080/accounts
//	curl -d '{"id":"bob","currency":"EUR"}' 127.0.0.1:8080/accounts
//	curl -d '{"id":"t1","from":"ann","to":"bob","amount":30}' 127.0.0.1:8080/transfers
//	curl 127.0.0.1:8080/accounts/bob
//
// It keeps its data in the SQLite file backend.db, or in PostgreSQL with -db URL,
// and starts stand-ins for its two upstreams. With -trace it prints its spans.
//
// Start reading at transfer.go. Package bank holds all that is ordinary Go, and
// bench/backend is the same service without brew, file for file.
package main

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/examples/backend/bank"
)

func main() { bank.Main(serve) }

type service struct {
	*bank.Env
	cache *brewkit.Shards[*cacheShard]
}

// serve answers requests until ctx ends, and then finishes those in flight.
func serve(ctx context.Context, listener net.Listener, env *bank.Env) error {
	err := brew.Run(ctx, func(f *brew.Fiber) (err error) {
		s := &service{Env: env}
		if s.cache, err = brewkit.NewShards(f, 0, s.openShard); err != nil {
			return err
		}
		return brewhttp.Serve(f, env.Server(s.routes()), listener, bank.Grace)
	}, brew.WithLogger(env.Logger))
	if errors.Is(err, brew.ErrCanceled) {
		return nil
	}
	return err
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /accounts", endpoint(s, s.createAccount))
	mux.Handle("GET /accounts/{id}", endpoint(s, s.getAccount))
	mux.Handle("POST /transfers", endpoint(s, s.transfer))
	return mux
}

// endpoint answers with what fn gives in the time that the request allows.
func endpoint[T any](s *service, fn func(*brew.Fiber, *http.Request) (T, error)) http.Handler {
	return brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		var v T
		timeout, err := bank.Timeout(r)
		if err == nil {
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			// Under Shield the cancel comes only through ctx, and unwinds no further
			// than WithContext. So Reply sees every outcome, even if the client has left.
			err = f.Shield(func() error {
				return f.WithContext(ctx, func() (err error) {
					v, err = fn(f, r)
					return err
				})
			})
		}
		s.Reply(w, r, v, err)
		return nil
	}, brew.WithLogger(s.Logger))
}

func (s *service) createAccount(f *brew.Fiber, r *http.Request) (bank.Account, error) {
	a, err := bank.Decode[bank.Account](r)
	if err != nil {
		return a, err
	}
	return a, f.Blocking(func(ctx context.Context) error { return s.Store.Create(ctx, a) })
}

func (s *service) getAccount(f *brew.Fiber, r *http.Request) (bank.Account, error) {
	id, err := bank.AccountID(r)
	if err != nil {
		return bank.Account{}, err
	}
	return s.account(f, id)
}

func (s *service) account(f *brew.Fiber, id string) (bank.Account, error) {
	return brew.Blocking(f, func(ctx context.Context) (bank.Account, error) { return s.Store.Account(ctx, id) })
}

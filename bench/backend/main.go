// Backend is the twin of examples/backend: the same service, file for file, in
// ordinary Go. The two share package bank and their tests, and take the same flags.
package main

import (
	"context"
	"errors"
	"hash/maphash"
	"net"
	"net/http"

	"github.com/brew/brew/examples/backend/bank"
)

func main() { bank.Main(serve) }

type service struct {
	*bank.Env
	seed  maphash.Seed
	cache [16]cacheShard
}

// serve answers requests until ctx ends, and then finishes those in flight.
func serve(ctx context.Context, listener net.Listener, env *bank.Env) error {
	s := &service{Env: env, seed: maphash.MakeSeed()}
	server := env.Server(s.routes())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), bank.Grace)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), server.Close())
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /accounts", endpoint(s, s.createAccount))
	mux.Handle("GET /accounts/{id}", endpoint(s, s.getAccount))
	mux.Handle("POST /transfers", endpoint(s, s.transfer))
	return mux
}

// endpoint answers with what fn gives in the time that the request allows.
func endpoint[T any](s *service, fn func(context.Context, *http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var v T
		timeout, err := bank.Timeout(r)
		if err == nil {
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			if v, err = fn(ctx, r); err != nil {
				err = errors.Join(err, ctx.Err()) // drivers have their own words for a cancel
			}
		}
		s.Reply(w, r, v, err)
	})
}

func (s *service) createAccount(ctx context.Context, r *http.Request) (bank.Account, error) {
	a, err := bank.Decode[bank.Account](r)
	if err != nil {
		return a, err
	}
	return a, s.Store.Create(ctx, a)
}

func (s *service) getAccount(ctx context.Context, r *http.Request) (bank.Account, error) {
	id, err := bank.AccountID(r)
	if err != nil {
		return bank.Account{}, err
	}
	return s.Store.Account(ctx, id)
}

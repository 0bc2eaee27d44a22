package main

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/examples/backend/bank"
)

func (s *service) transfer(f *brew.Fiber, r *http.Request) (bank.Transfer, error) {
	t, err := bank.Decode[bank.Transfer](r)
	if err != nil {
		return t, err
	}
	if err := s.check(f, t); err != nil {
		return t, err
	}
	return traced(f, s.Tracer, "move", func(f *brew.Fiber) (bank.Transfer, error) { return t, s.move(f, t) })
}

// check finds out four things at once. The first failure cancels the rest.
func (s *service) check(f *brew.Fiber, t bank.Transfer) error {
	var facts bank.Facts
	err := f.Scope(func() error {
		f.Go(func(f *brew.Fiber) (err error) {
			facts.FromCurrency, err = s.currency(f, t.From)
			return err
		})
		f.Go(func(f *brew.Fiber) (err error) {
			facts.ToCurrency, err = s.currency(f, t.To)
			return err
		})
		f.Go(func(f *brew.Fiber) (err error) {
			facts.Suspect, err = ask(f, s.Tracer, "screen", s.ScreenRate, func(f *brew.Fiber) (bool, error) {
				return bank.ReadScreen(brewhttp.Do(f, s.Client, s.ScreenRequest(f.Context(), t.To))) //nolint:bodyclose // ReadScreen does
			})
			return err
		})
		f.Go(func(f *brew.Fiber) (err error) {
			facts.Limit, err = ask(f, s.Tracer, "limits", s.LimitsRate, func(f *brew.Fiber) (int64, error) {
				return brew.Blocking(f, func(ctx context.Context) (int64, error) { return s.Limit(ctx, t.From) })
			})
			return err
		})
		return nil
	})
	if err != nil {
		return err
	}
	return facts.Allow(t)
}

// move makes t in a transaction, which commits only if the whole scope succeeds.
func (s *service) move(f *brew.Fiber, t bank.Transfer) error {
	tx, err := brew.Blocking(f, s.Store.Begin)
	if err != nil {
		return err
	}
	f.Finally(func(err error) error {
		return f.Blocking(func(context.Context) error {
			if err != nil { // an error, a panic or a cancel
				tx.Rollback()
				return nil
			}
			return tx.Commit()
		})
	})
	return f.Blocking(func(ctx context.Context) error { return tx.Move(ctx, t) })
}

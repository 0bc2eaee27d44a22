package main

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/brew/brew/examples/backend/bank"
)

func (s *service) transfer(ctx context.Context, r *http.Request) (bank.Transfer, error) {
	t, err := bank.Decode[bank.Transfer](r)
	if err != nil {
		return t, err
	}
	if err := s.check(ctx, t); err != nil {
		return t, err
	}
	return traced(ctx, s.Tracer, "move", func(ctx context.Context) (bank.Transfer, error) { return t, s.move(ctx, t) })
}

// check finds out four things at once. The first failure cancels the rest.
func (s *service) check(ctx context.Context, t bank.Transfer) error {
	var facts bank.Facts
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		facts.FromCurrency, err = s.currency(ctx, t.From)
		return err
	})
	g.Go(func() (err error) {
		facts.ToCurrency, err = s.currency(ctx, t.To)
		return err
	})
	g.Go(func() (err error) {
		facts.Suspect, err = ask(ctx, s.Tracer, "screen", s.ScreenRate, func(ctx context.Context) (bool, error) {
			return bank.ReadScreen(s.Client.Do(s.ScreenRequest(ctx, t.To))) //nolint:bodyclose // ReadScreen does
		})
		return err
	})
	g.Go(func() (err error) {
		facts.Limit, err = ask(ctx, s.Tracer, "limits", s.LimitsRate, func(ctx context.Context) (int64, error) {
			return s.Limit(ctx, t.From)
		})
		return err
	})
	if err := g.Wait(); err != nil {
		return err
	}
	return facts.Allow(t)
}

// move makes t in a transaction.
func (s *service) move(ctx context.Context, t bank.Transfer) error {
	tx, err := s.Store.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := tx.Move(ctx, t); err != nil {
		return err
	}
	return tx.Commit()
}

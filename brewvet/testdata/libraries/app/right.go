package app

import (
	"context"
	"github.com/jackc/pgx/v5"
	"log/slog"

	"github.com/brew/brew"
)

type telemetry interface {
	Start(context.Context, string) (context.Context, func())
	Count(context.Context, int)
	Enabled(context.Context) bool
}

func wantOnlyTheValues(f *brew.Fiber, t telemetry, handler slog.Handler) {
	ctx, _ := t.Start(f.Context(), "")
	t.Count(ctx, 1)
	t.Enabled(ctx)
	handler.Handle(ctx, slog.Record{})
}

func waitForNothing(f *brew.Fiber, rows pgx.Rows, updates stream) {
	rows.Scan()
	rows.Err()
	updates.CloseSend()
}

type memory struct{}

func (memory) Load(context.Context, int) (string, error) { return "", nil }

func known(f *brew.Fiber, s *service) {
	var accounts repository = memory{}
	accounts.Load(f.Context(), 1)
	brew.Blocking(f, s.name)
}

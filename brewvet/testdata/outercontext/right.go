package outercontext

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/brew/brew"
)

func own(f *brew.Fiber, outer context.Context) {
	f.Blocking(func(ctx context.Context) error {
		query(ctx)
		return query(outer)
	})
}

func trace(ctx context.Context) (context.Context, func()) { return ctx, func() {} }

func ofTheSameScope(f *brew.Fiber, r *http.Request) {
	ctx, end := trace(f.Context())
	defer end()
	f.Blocking(func(context.Context) error { return query(ctx) })
	f.Blocking(func(context.Context) error { return query(r.Context()) })
	passedOn(f, f.Context())
}

func passedOn(f *brew.Fiber, ctx context.Context) {
	f.Blocking(func(context.Context) error { return query(ctx) })
}

func onPurpose(f *brew.Fiber, ctx context.Context, server *http.Server) {
	detached := context.WithoutCancel(ctx)
	f.Timeout(1, func() error {
		return f.Blocking(func(context.Context) error { return query(detached) })
	})
	f.Blocking(func(context.Context) error {
		slog.InfoContext(ctx, "stopping")
		return server.Shutdown(context.Background())
	})
	f.Defer(func() {
		f.Blocking(func(context.Context) error { return query(context.Background()) })
	})
}

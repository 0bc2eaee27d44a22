package outercontext

import (
	"context"
	"net/http"
	"time"

	"github.com/brew/brew"
)

func query(context.Context) error { return nil }

func given(f *brew.Fiber, ctx context.Context) {
	f.Blocking(func(context.Context) error {
		return query(ctx) // want `^outercontext: a cancel or a timeout of the fiber does not end ctx; use the context that Blocking passes$`
	})
}

func endless(f *brew.Fiber) {
	f.Blocking(func(_ context.Context) error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return query(ctx) // want `does not end ctx`
	})
}

func fromOutsideTheScope(f *brew.Fiber, r *http.Request) {
	outer := f.Context()
	f.Timeout(1, func() error {
		return f.Blocking(func(ctx context.Context) error { return query(outer) }) // want `does not end outer`
	})
	f.Go(func(f *brew.Fiber) error {
		return f.Blocking(func(context.Context) error { return query(r.Context()) }) // want `does not end r.Context\(\)`
	})
}

func limited(f *brew.Fiber, r *http.Request, handle func(*brew.Fiber, *http.Request) error) error {
	return f.Timeout(1, func() error { return handle(f, r) })
}

func underItsCallersTimeout(f *brew.Fiber, r *http.Request) error {
	return limited(f, r, func(f *brew.Fiber, r *http.Request) error {
		return f.Blocking(func(context.Context) error { return query(r.Context()) }) // want `does not end r.Context`
	})
}

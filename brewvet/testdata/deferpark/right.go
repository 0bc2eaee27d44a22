package deferpark

import (
	"bufio"
	"context"
	"io"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func sheltered(f *brew.Fiber, conn *brewnet.Conn) {
	f.Defer(func() {
		defer farewell(f, conn)
	})
	defer f.Shield(func() error {
		farewell(f, conn)
		return nil
	})
}

func needsNoLiveContext(f *brew.Fiber, file io.Closer, rollBack func(context.Context) error) {
	defer f.Blocking(func(context.Context) error { return file.Close() })
	defer f.Blocking(func(ctx context.Context) error { return rollBack(context.WithoutCancel(ctx)) })
}

func asInOrdinaryGo(f *brew.Fiber, conn *brewnet.Conn) {
	w := bufio.NewWriter(conn.Stream(f))
	defer w.Flush()
}

func joinsAsTheScopeWould(f *brew.Fiber) {
	group := brew.NewGroup[int](f)
	defer group.CancelAll(f)
}

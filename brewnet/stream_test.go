package brewnet_test

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

func TestStreamGivesACancelAsAnError(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.send(f, client, "half")
		t.settle(f)
		var got []byte
		var readErr error
		err := f.Timeout(t.moment, func() error {
			got, readErr = io.ReadAll(server.Stream(f))
			return nil
		})
		testkit.Equal(t, string(got), "half")
		testkit.Is(t, readErr, context.DeadlineExceeded)
		testkit.Is(t, err, context.DeadlineExceeded)

		t.send(f, client, "rest")
		t.expect(f, server, "rest")
	})
}

func TestCanceledStreamWriteSaysHowFarItCame(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		n, err := brew.Timeout(f, t.moment, func() (int, error) { return client.Stream(f).Write(flood) })
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.NoError(t, client.CloseWrite(f))
		testkit.Equal(t, must(io.Copy(io.Discard, server.Stream(f))), int64(n))
	})
}

func TestLoopThatIgnoresAStreamsErrorsStillEnds(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		_, server := t.pair(f)
		t.timesOut(f, func() error {
			for stream := server.Stream(f); ; {
				_, _ = stream.Read(make([]byte, 1))
			}
		})
	})
}

func TestDeferredFlushOfAStreamDoesNotWait(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		client, _ := t.pair(f)
		t.timesOut(f, func() error {
			w := bufio.NewWriterSize(client.Stream(f), len(flood))
			defer func() { testkit.Is(t, w.Flush(), context.DeadlineExceeded) }()
			must(w.Write(flood))
			return testkit.Forever(f)
		})
	})
}

func TestOwnParksCompleteInADeferThatACancelRuns(t *testing.T) {
	on(t, []path{systemPath, tlsPath, memoryPath(5)}, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, echo)
		t.timesOut(f, func() error {
			defer func() {
				c := t.connect(f, l)
				t.send(f, c, "!")
				testkit.NoError(t, readByte(f, c))
			}()
			return testkit.Forever(f)
		})
	})
}

func TestStreamGivesAMisuseAsAnError(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		client, _ := t.pair(f)
		stream := client.Stream(f)
		write := func() error {
			_, err := stream.Write([]byte("x"))
			return err
		}
		duringItsTurn := make(chan error)
		go func() { duringItsTurn <- write() }()
		testkit.Is(t, <-duringItsTurn, brew.ErrMisuse) //brewvet:ignore the goroutine must call while f runs

		testkit.NoError(t, write())
		testkit.Is(t, f.Blocking(func(context.Context) error { return write() }), brew.ErrMisuse)
		f.Go(func(*brew.Fiber) error {
			testkit.Is(t, write(), brew.ErrMisuse)
			return nil
		})
	})
}

type requestKey struct{}

// A valueLog passes on the requestKey of each record.
type valueLog struct {
	slog.Handler
	values *brew.Chan[any]
}

func (valueLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (l valueLog) Handle(ctx context.Context, _ slog.Record) error {
	l.values.TrySend(ctx.Value(requestKey{}))
	return nil
}

func TestLogRecordsCarryTheFibersValues(t *testing.T) {
	log := valueLog{slog.DiscardHandler, brew.NewChan[any](2)}
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		l := closing(f, must(brewnet.ListenTLS(f, "tcp", loopback, tlsConfig)))
		return f.WithContext(context.WithValue(t.Context(), requestKey{}, "seven"), func() error {
			failing := func(*brew.Fiber, *brewnet.Conn) error { return io.ErrShortWrite }
			f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, failing) }, brew.Daemon())
			dialRaw(f, l).Close() // fails the handshake
			closing(f, must(brewnet.DialTLS(f, "tcp", l.Addr().String(), tlsConfig)))
			for range 2 {
				value, _ := log.values.Recv(f)
				testkit.Equal(t, value, "seven")
			}
			return nil
		})
	}, brew.WithLogger(slog.New(log))))
}

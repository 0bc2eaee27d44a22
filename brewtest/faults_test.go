package brewtest_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// ping has one message echoed, within a second.
func ping(f *brew.Fiber) error {
	return withPeer(f, echo, func(address string) error {
		return f.Timeout(time.Second, func() error {
			conn, err := brewnet.Dial(f, "tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			message := []byte("ping")
			if _, err = conn.Write(f, message); err == nil {
				_, err = io.ReadFull(conn.Stream(f), message)
			}
			return err
		})
	})
}

func TestNetworkFailsOnlyAsAsked(t *testing.T) {
	brewtest.Explore(t, ping, plenty())
	for words, opt := range map[string]brewtest.Option{
		"was reset": brewtest.Resets(), "stalled for 5s": brewtest.Stalls(), "was refused": brewtest.RefusedDials(),
	} {
		found := mustFind(t, ping, opt)
		mentions(t, found.Trace, "1 departure", words)
		testkit.Equal(t, mustFind(t, ping, brewtest.Replay(found.Token)).Trace, found.Trace)
	}
}

// borrow uses a permit, which it may be cancelled before it has arranged to return.
func borrow(careful bool) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		pool := brew.NewSemaphore(1)
		f.Defer(func() {
			if !pool.TryAcquire() {
				brewtest.Errorf(f, "the permit was never returned")
			}
		})
		for range 10 {
			f.Sleep(ms)
		}
		pool.Acquire(f)
		if !careful {
			f.Yield()
		}
		f.Defer(pool.Release)
		f.Sleep(ms)
		return nil
	}
}

func TestCancelAnywhereFindsTheOneBadStep(t *testing.T) {
	brewtest.Explore(t, borrow(false))
	for _, search := range []brewtest.Option{brewtest.Seed(1), brewtest.Exhaustive(1)} {
		found := mustFind(t, borrow(false), brewtest.CancelAnywhere(), search)
		mentions(t, found.Trace, "never returned", "1 departure", "main was cancelled just before")
		brewtest.Explore(t, borrow(true), brewtest.CancelAnywhere(), search)
	}
}

func TestCancelAnywhereExcusesOnlyTheCancel(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		f.Yield()
		return f.Context().Err()
	}, brewtest.CancelAnywhere(), brewtest.Exhaustive(1))

	found := mustFind(t, func(f *brew.Fiber) error {
		if cause := f.Cause(); cause != nil {
			return errors.Join(errLate, context.Canceled, cause)
		}
		return nil
	}, brewtest.CancelAnywhere())
	testkit.Is(t, found.Err, errLate)
}

func TestSocketsSurviveACancelAnywhere(t *testing.T) {
	brewtest.Explore(t, ping, brewtest.CancelAnywhere(), brewtest.Exhaustive(1))
}

func TestReportPointsPastTheStandardLibrary(t *testing.T) {
	listen := func(f *brew.Fiber, conn *brewnet.Conn) error {
		_, err := io.ReadAll(conn.Stream(f))
		return err
	}
	found := mustFind(t, func(f *brew.Fiber) error {
		return withPeer(f, listen, func(address string) error {
			conn, err := brewnet.Dial(f, "tcp", address)
			if err != nil {
				return err
			}
			return listen(f, conn)
		})
	})
	mentions(t, found.Err.Error(), "main waits in Conn.Read at faults_test.go:")
}

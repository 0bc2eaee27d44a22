package brewtest_test

// Whatever production can do, the default search must be able to reach.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// wantFound checks that the default search finds a bug with one departure, which has
// these words, and that the token replays it.
func wantFound(t *testing.T, main func(*brew.Fiber) error, words string, opts ...brewtest.Option) {
	t.Helper()
	for _, search := range []brewtest.Option{brewtest.Seed(1), brewtest.Exhaustive(1)} {
		found := mustFind(t, main, append(opts, search)...)
		mentions(t, found.Trace, "\n1 departure", words)
		testkit.Equal(t, mustFind(t, main, brewtest.Replay(found.Token)).Trace, found.Trace)
	}
}

// interrupted is a program that fails if a sibling runs during the call that prepare returns.
func interrupted(prepare func(*brew.Fiber) (call func())) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		call, ran := prepare(f), false
		start(f, func(*brew.Fiber) { ran = true })
		if call(); ran {
			return errors.New("a sibling ran")
		}
		return nil
	}
}

func TestAnyCallThatMayParkCanYield(t *testing.T) {
	connected := func(f *brew.Fiber) *brewnet.Conn {
		l := must(brewnet.Listen(f, "tcp", ":0"))
		conn := must(brewnet.Dial(f, "tcp", l.Addr().String()))
		must(must(l.Accept(f)).Write(f, []byte("a")))
		return conn
	}
	for name, prepare := range map[string]func(*brew.Fiber) func(){
		"Chan.Send":         func(f *brew.Fiber) func() { return func() { brew.NewChan[int](1).Send(f, 1) } },
		"Mutex.With":        func(f *brew.Fiber) func() { return func() { read(f, brew.NewMutex(0)) } },
		"Semaphore.Acquire": func(f *brew.Fiber) func() { return func() { brew.NewSemaphore(1).Acquire(f) } },
		"Event.Sync":        func(f *brew.Fiber) func() { return func() { brew.Always(1).Sync(f) } },
		"Sleep":             func(f *brew.Fiber) func() { return func() { f.Sleep(0) } },
		"Conn.Read": func(f *brew.Fiber) func() {
			conn := connected(f)
			f.Sleep(time.Second)
			return func() { _ = readByte(f, conn) }
		},
		"Conn.Write": func(f *brew.Fiber) func() {
			conn := connected(f)
			return func() { must(conn.Write(f, []byte("b"))) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantFound(t, interrupted(prepare), "main's "+name+" at ")
		})
	}
}

func TestCallThatNeverParksNeverYields(t *testing.T) {
	brewtest.Explore(t, interrupted(func(f *brew.Fiber) func() {
		return func() { f.Defer(func() { _ = f.Context() }) }
	}), brewtest.Exhaustive(2))
}

func TestReadyCallCanSeeAPendingCancel(t *testing.T) {
	wantFound(t, func(f *brew.Fiber) error {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		return f.WithContext(ctx, func() error {
			brew.NewChan[int](1).Send(f, 1)
			return nil
		})
	}, "yielded first")
}

func TestOpeningASocketParksAsInProduction(t *testing.T) {
	for name, open := range map[string]func(f *brew.Fiber, port string) (io.Closer, error){
		"Listen":       func(f *brew.Fiber, _ string) (io.Closer, error) { return brewnet.Listen(f, "tcp", "127.0.0.1:0") },
		"StdListen":    func(f *brew.Fiber, _ string) (io.Closer, error) { return brewnet.StdListen(f, "tcp", "127.0.0.1:0") },
		"ListenPacket": func(f *brew.Fiber, _ string) (io.Closer, error) { return brewnet.ListenPacket(f, "udp", "127.0.0.1:0") },
		"Dial":         func(f *brew.Fiber, at string) (io.Closer, error) { return brewnet.Dial(f, "tcp", at) },
		"Dial UDP":     func(f *brew.Fiber, at string) (io.Closer, error) { return brewnet.Dial(f, "udp", at) },
	} {
		main := interrupted(func(f *brew.Fiber) func() {
			l := must(brewnet.Listen(f, "tcp", "127.0.0.1:0"))
			f.Defer(func() { l.Close() })
			return func() { must(open(f, l.Addr().String())).Close() }
		})
		t.Run(name, func(t *testing.T) {
			mentions(t, fmt.Sprint(brew.Run(t.Context(), main)), "a sibling ran")
			mentions(t, mustFind(t, main).Trace, "a sibling ran", "It fails in production order")
			brewtest.Run(t, func(f *brew.Fiber) error {
				want(f, f.Timeout(0, func() error {
					_, err := open(f, "127.0.0.1:1")
					return fmt.Errorf("it did not unwind, and gave %v", err) //nolint:errorlint // it must not match
				}), context.DeadlineExceeded)
				return nil
			})
		})
	}
}

func TestServerCanAcceptBeforeTheDialReturns(t *testing.T) {
	mustFind(t, func(f *brew.Fiber) error {
		l, dialed := must(brewnet.Listen(f, "tcp", ":0")), false
		f.Go(func(f *brew.Fiber) error {
			if must(l.Accept(f)); !dialed {
				return errLate
			}
			return nil
		})
		must(brewnet.Dial(f, "tcp", l.Addr().String()))
		dialed = true
		return nil
	})
}

func TestTimerCanFireWhileAWorkerIsBusy(t *testing.T) {
	const soon = 50 * time.Microsecond
	for name, after := range map[string]func(f *brew.Fiber, do func()){
		"a fiber's": func(f *brew.Fiber, do func()) {
			f.Sleep(soon)
			do()
		},
		"Go's": func(_ *brew.Fiber, do func()) { time.AfterFunc(soon, do) },
	} {
		t.Run(name, func(t *testing.T) {
			wantFound(t, func(f *brew.Fiber) error {
				signal := brew.NewChan[bool](0)
				start(f, func(f *brew.Fiber) { signal.Recv(f) }, brew.Thread())
				after(f, func() { signal.TrySend(true) })
				return nil
			}, "the worker was busy for ")
		})
	}
}

func TestWorkerFallsAtMostTenMillisecondsBehind(t *testing.T) {
	within := func(limit time.Duration) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			start(f, func(f *brew.Fiber) { _ = ticksEvery(f, ms) }, brew.Thread(), brew.Daemon())
			return f.Timeout(limit, func() error {
				for range 5 {
					f.Yield()
				}
				return nil
			})
		}
	}
	testkit.Is(t, mustFind(t, within(ms)).Err, context.DeadlineExceeded)
	brewtest.Explore(t, within(11*ms), plenty())
}

func ticksEvery(f *brew.Fiber, period time.Duration) error {
	for {
		f.Sleep(period)
	}
}

func TestOverdueTimerFiresByTheEndOfTheTurn(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		fired, gate := false, new(brew.Gate)
		due := brew.At(time.Now().Add(time.Second))
		start(f, func(f *brew.Fiber) {
			due.Sync(f)
			fired = true
		})
		time.AfterFunc(time.Second+ms, gate.Open)
		gate.Wait(f)
		f.Yield()
		wantEqual(f, fired, true)
		return nil
	})
}

func TestNestedRunIsPartOfTheSchedule(t *testing.T) {
	sellTwice := bug{program: checkThenAct}
	for name, nest := range map[string]func(*brew.Fiber, func(*brew.Fiber) error) error{
		"in Blocking": func(f *brew.Fiber, main func(*brew.Fiber) error) error {
			return f.Blocking(func(ctx context.Context) error { return brew.Run(ctx, main) })
		},
		"on the fiber": func(_ *brew.Fiber, main func(*brew.Fiber) error) error { return brew.Run(context.Background(), main) },
		"on a goroutine": func(f *brew.Fiber, main func(*brew.Fiber) error) error {
			result := make(chan error)
			go func() { result <- brew.Run(context.Background(), main) }()
			err, _ := brew.RecvFrom(f, result)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			after := func(main func(*brew.Fiber) error) func(*brew.Fiber) error {
				return func(f *brew.Fiber) error {
					f.Sleep(time.Hour)
					return nest(f, main)
				}
			}
			wantFound(t, after(sellTwice.broken), "sold twice")
			brewtest.Explore(t, after(sellTwice.fixed))
			brewtest.Explore(t, after(ping), brewtest.Logger(slog.New(slog.DiscardHandler)))
			testkit.Is(t, mustFind(t, after(testkit.Forever)).Err, brewtest.ErrDeadlock)
		})
	}
}

func TestNestedRunBelongsToItsHost(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		db := brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
			return f.Blocking(func(ctx context.Context) error { return brew.Run(context.WithoutCancel(ctx), serving(saying("db"))) })
		})
		f.Sleep(time.Second)
		wantEqual(f, must(hear(f, "db:7")), "db")
		db.Crash(f)
		return nil
	})
}

func TestNestedRunThatIsLeftBehindLeaks(t *testing.T) {
	testkit.Is(t, mustFind(t, func(*brew.Fiber) error {
		go func() { _ = brew.Run(context.Background(), ticksForEver) }()
		return nil
	}).Err, brewtest.ErrLeak)
}

func TestRandomNumbersArePartOfTheSchedule(t *testing.T) {
	var usual int
	brewtest.Run(t, func(f *brew.Fiber) error {
		usual = f.Rand().IntN(2)
		return nil
	})
	wantFound(t, func(f *brew.Fiber) error {
		if f.Rand().IntN(2) != usual {
			return fmt.Errorf("the next number is %d", f.Rand().Uint64())
		}
		return nil
	}, "other random numbers")

	found := mustFind(t, func(f *brew.Fiber) error {
		other := must(brew.Start(f, func(f *brew.Fiber) (int, error) { return f.Rand().IntN(50), nil }, brew.Thread()).Join(f))
		if f.Rand().IntN(50) == other {
			return errors.New("two workers chose the same backoff")
		}
		return nil
	})
	mentions(t, found.Trace, "1 departure")
}

func TestDatagramCanArriveTwice(t *testing.T) {
	main := func(f *brew.Fiber) error {
		in := must(brewnet.ListenPacket(f, "udp", "127.0.0.1:0"))
		must(in.WriteTo(f, []byte("a"), in.LocalAddr()))
		want(f, f.Timeout(time.Hour, func() error {
			for range 2 {
				if _, _, err := in.ReadFrom(f, make([]byte, 1)); err != nil {
					return err
				}
			}
			return nil
		}), context.DeadlineExceeded)
		return nil
	}
	brewtest.Explore(t, main)
	wantFound(t, main, "arrived twice", brewtest.Stalls())
}

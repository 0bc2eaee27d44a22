package brewtest_test

// Hosts, and the faults that a test makes by hand.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// serving returns a host's main that gives each connection on port 7 to handle.
func serving(handle func(*brew.Fiber, *brewnet.Conn) error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error { return must(brewnet.Listen(f, "tcp", ":7")).Serve(f, 16, handle) }
}

func echo(f *brew.Fiber, conn *brewnet.Conn) error {
	_, err := io.Copy(conn.Stream(f), conn.Stream(f))
	return err
}

func saying(text string) func(*brew.Fiber, *brewnet.Conn) error {
	return func(f *brew.Fiber, conn *brewnet.Conn) error {
		_, err := conn.Write(f, []byte(text))
		return err
	}
}

// hear returns all that a server says.
func hear(f *brew.Fiber, address string) (string, error) {
	conn, err := brewnet.Dial(f, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	text, err := io.ReadAll(conn.Stream(f))
	return string(text), err
}

func readByte(f *brew.Fiber, conn *brewnet.Conn) error {
	_, err := conn.Read(f, make([]byte, 1))
	return err
}

// want fails the schedule unless err matches target.
func want(f *brew.Fiber, err, target error) {
	if !errors.Is(err, target) {
		brewtest.Errorf(f, "got %w, want %w", err, target)
	}
}

func wantEqual[T comparable](f *brew.Fiber, got, want T) {
	if got != want {
		brewtest.Errorf(f, "got %v, want %v", got, want)
	}
}

// wantSilence fails the schedule unless wait is still waiting after an hour.
func wantSilence(f *brew.Fiber, wait func() error) {
	want(f, f.Timeout(time.Hour, wait), context.DeadlineExceeded)
}

func TestHostsHaveTheirOwnPortsAndNames(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		own := must(brewnet.Listen(f, "tcp", ":7"))
		f.Go(func(f *brew.Fiber) error { return own.Serve(f, 1, saying("test")) }, brew.Daemon())
		brewtest.NewHost(f, "a", serving(saying("a")))
		brewtest.NewHost(f, "10.0.0.9", serving(saying("b")))
		var done brew.Gate
		brewtest.NewHost(f, "c", func(f *brew.Fiber) error {
			defer done.Open()
			wantEqual(f, must(hear(f, "localhost:7")), "test")
			l := must(brewnet.Listen(f, "tcp", "127.0.0.1:7"))
			f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, saying("c")) }, brew.Daemon())
			wantEqual(f, must(hear(f, "localhost:7")), "c")
			wantEqual(f, must(hear(f, l.Addr().String())), "c")
			wantEqual(f, must(hear(f, "a:7")), "a")
			wantEqual(f, must(hear(f, "elsewhere:7")), "test")
			_, err := brewnet.Listen(f, "tcp", "a:8")
			want(f, err, syscall.EADDRNOTAVAIL)
			return nil
		})
		wantEqual(f, must(hear(f, "10.0.0.9:7")), "b")
		wantEqual(f, must(hear(f, "a:7")), "a")
		_, err := hear(f, "a:8")
		want(f, err, syscall.ECONNREFUSED)
		done.Wait(f)
		return nil
	})
}

func TestHostsThreadsShareItsPortsAndItsFate(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		running := 0
		db := brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
			return f.Shield(func() error {
				f.Go(func(f *brew.Fiber) error {
					running++
					defer func() { running-- }()
					return serving(saying("thread"))(f)
				}, brew.Thread())
				return nil
			})
		})
		f.Sleep(time.Second)
		wantEqual(f, must(hear(f, "db:7")), "thread")
		db.Crash(f)
		wantEqual(f, running, 0)
		return nil
	})
}

func TestHostEndsWithItsScope(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		cleaned := false
		var conn *brewnet.Conn
		err := f.Scope(func() error {
			brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
				f.Defer(func() {
					f.Sleep(time.Second)
					cleaned = true
				})
				must(brewnet.Listen(f, "tcp", ":7")) // which it never closes
				return testkit.Forever(f)
			})
			conn = must(brewnet.Dial(f, "tcp", "db:7"))
			return nil
		})
		wantEqual(f, cleaned, true)
		want(f, readByte(f, conn), syscall.ECONNRESET)
		brewtest.NewHost(f, "db", serving(saying("again")))
		wantEqual(f, must(hear(f, "db:7")), "again")
		return err
	})
}

func TestFailureOfAHostFailsTheSchedule(t *testing.T) {
	swallowing := func(main func(*brew.Fiber) error) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			_ = f.Scope(func() error {
				brewtest.NewHost(f, "db", main)
				return testkit.Forever(f)
			})
			return nil
		}
	}
	found := mustFind(t, swallowing(failsWhenLate), brewtest.Schedules(1))
	testkit.Is(t, found.Err, brewtest.ErrDeadlock) // main has returned nil, which is no failure
	found = mustFind(t, swallowing(func(*brew.Fiber) error { return errLate }))
	testkit.Is(t, found.Err, errLate)
	mentions(t, found.Trace, "host db: too late", "db failed at 0 s")
	testkit.PanicOf(t, mustFind(t, swallowing(func(*brew.Fiber) error { panic("boom") })).Err, "boom")
}

func TestPeersOfACrashSeeSilenceAndThenAReset(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		boots, cleanups := 0, 0
		db := brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
			boots++
			return serving(func(f *brew.Fiber, conn *brewnet.Conn) error {
				f.Defer(func() {
					cleanups++
					_, _ = conn.Write(f, []byte("goodbye"))
					conn.Close()
				})
				return echo(f, conn)
			})(f)
		})
		conn := must(brewnet.Dial(f, "tcp", "db:7"))
		must(conn.Write(f, []byte("a")))
		want(f, readByte(f, conn), nil)

		db.Crash(f)
		db.Crash(f)
		wantEqual(f, cleanups, 1)
		must(conn.Write(f, []byte("b")))
		wantSilence(f, func() error { return readByte(f, conn) })
		wantSilence(f, func() error { return dialOnly(f, "db:7") })

		waiting := f.Go(func(f *brew.Fiber) error { return dialOnly(f, "db:7") })
		db.Restart(f)
		want(f, readByte(f, conn), syscall.ECONNRESET)
		must(waiting.Join(f))
		db.Restart(f)
		wantEqual(f, boots, 3)
		return dialOnly(f, "db:7")
	})
}

func dialOnly(f *brew.Fiber, address string) error {
	conn, err := brewnet.Dial(f, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestCrashStopsWhatACancelWouldLetFinish(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		stored := false
		db := brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
			f.Finally(func(error) error { return errLate })
			return f.Shield(func() error {
				f.Sleep(time.Minute)
				stored = true
				return nil
			})
		})
		f.Sleep(time.Second)
		db.Crash(f)
		f.Sleep(time.Hour)
		wantEqual(f, stored, false)
		return nil
	})
}

func TestCrashedHostNeitherWakesNorLogs(t *testing.T) {
	log := new(testkit.Log)
	brewtest.Explore(t, func(f *brew.Fiber) error {
		woke := false
		db := brewtest.NewHost(f, "db", serving(func(f *brew.Fiber, conn *brewnet.Conn) error {
			f.Finally(func(error) error { return errLate })
			err := readByte(f, conn)
			woke = true
			return err
		}))
		must(brewnet.Dial(f, "tcp", "db:7"))
		f.Sleep(time.Second)
		db.Crash(f)
		wantEqual(f, woke, false)
		return nil
	}, brewtest.Logger(log.Logger()))
	log.Want(t)
}

func TestHostMayRestartItself(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		boots := 0
		var db *brewtest.Host
		db = brewtest.NewHost(f, "db", func(f *brew.Fiber) error {
			f.Sleep(time.Second)
			if boots++; boots < 3 {
				db.Restart(f)
				boots = 100
			}
			return nil
		})
		f.Sleep(time.Minute)
		wantEqual(f, boots, 3)
		return nil
	})
}

// onHost runs body as the main of a host, and waits for it.
func onHost(f *brew.Fiber, name string, body func(f *brew.Fiber, self *brewtest.Host)) {
	var made, done brew.Gate
	var self *brewtest.Host
	self = brewtest.NewHost(f, name, func(f *brew.Fiber) error {
		made.Wait(f)
		body(f, self)
		done.Open()
		return nil
	})
	made.Open()
	done.Wait(f)
}

func TestPartitionHoldsStreamsAndHangsDials(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		brewtest.NewHost(f, "far", serving(echo))
		near := brewtest.NewHost(f, "near", serving(saying("near")))
		onHost(f, "client", func(f *brew.Fiber, self *brewtest.Host) {
			conn := must(brewnet.Dial(f, "tcp", "far:7"))
			brewtest.Partition(f, self, near)
			must(conn.Write(f, []byte("held")))
			want(f, conn.CloseWrite(f), nil)
			wantSilence(f, func() error { return readByte(f, conn) })
			wantSilence(f, func() error { return dialOnly(f, "far:7") })
			wantEqual(f, must(hear(f, "near:7")), "near")

			waiting := f.Go(func(f *brew.Fiber) error { return dialOnly(f, "far:7") })
			f.Sleep(time.Second)
			brewtest.Heal(f)
			wantEqual(f, string(must(io.ReadAll(conn.Stream(f)))), "held")
			must(waiting.Join(f))
			brewtest.Partition(f, near)
		})
		wantEqual(f, must(hear(f, near.Name()+":7")), "near") // the test reaches both sides
		return dialOnly(f, "far:7")
	})
}

func TestWriterAcrossAPartitionRunsOutOfRoom(t *testing.T) {
	brewtest.Run(t, func(f *brew.Fiber) error {
		const size = 1 << 20
		brewtest.NewHost(f, "sink", serving(func(f *brew.Fiber, conn *brewnet.Conn) error {
			return saying(fmt.Sprint(must(io.Copy(io.Discard, conn.Stream(f)))))(f, conn)
		}))
		onHost(f, "source", func(f *brew.Fiber, self *brewtest.Host) {
			conn := must(brewnet.Dial(f, "tcp", "sink:7"))
			brewtest.Partition(f, self)
			start(f, func(f *brew.Fiber) {
				f.Sleep(time.Minute)
				brewtest.Heal(f)
			})
			began := time.Now()
			must(conn.Write(f, make([]byte, size)))
			wantEqual(f, time.Since(began), time.Minute)
			want(f, conn.CloseWrite(f), nil)
			wantEqual(f, string(must(io.ReadAll(conn.Stream(f)))), fmt.Sprint(size))
		})
		return nil
	})
}

func TestPartitionLosesDatagrams(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		brewtest.NewHost(f, "dns", func(f *brew.Fiber) error {
			socket, p := must(brewnet.ListenPacket(f, "udp", ":53")), make([]byte, 1)
			for {
				_, from, err := socket.ReadFrom(f, p)
				if err != nil {
					return err
				}
				must(socket.WriteTo(f, p, from))
			}
		})
		f.Sleep(time.Second)
		onHost(f, "client", func(f *brew.Fiber, self *brewtest.Host) {
			conn := must(brewnet.Dial(f, "udp", "dns:53"))
			brewtest.Partition(f, self)
			must(conn.Write(f, []byte("a")))
			brewtest.Heal(f)
			wantSilence(f, func() error { return readByte(f, conn) })
			must(conn.Write(f, []byte("b")))
			want(f, readByte(f, conn), nil)
		})
		return nil
	})
}

func TestCrashEndsAServerOfNetHTTP(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		web := brewtest.NewHost(f, "web", func(f *brew.Fiber) error {
			l := must(brewnet.StdListen(f, "tcp", ":80"))
			return f.Blocking(func(ctx context.Context) error {
				server := &http.Server{Handler: http.NotFoundHandler(), ReadHeaderTimeout: time.Minute}
				defer context.AfterFunc(ctx, func() { server.Close() })()
				return server.Serve(l)
			})
		})
		transport := &http.Transport{DialContext: brewnet.StdDialer(f)}
		defer transport.CloseIdleConnections()
		get := func() error {
			return f.Blocking(func(ctx context.Context) error {
				response, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://web/", nil)))
				if err != nil {
					return err
				}
				return response.Body.Close()
			})
		}
		want(f, get(), nil)
		web.Crash(f)
		wantSilence(f, get)
		wantSilence(f, get) // which has to dial
		web.Restart(f)
		return get()
	}, brewtest.Schedules(50))
}

func TestDialerOfACrashedHostIsDead(t *testing.T) {
	brewtest.Run(t, func(f *brew.Fiber) error {
		brewtest.NewHost(f, "db", serving(echo))
		var dial func(context.Context, string, string) (net.Conn, error)
		var client *brewtest.Host
		onHost(f, "client", func(f *brew.Fiber, self *brewtest.Host) { dial, client = brewnet.StdDialer(f), self })
		client.Crash(f)
		_, err := brew.Blocking(f, func(ctx context.Context) (net.Conn, error) { return dial(ctx, "tcp", "db:7") })
		want(f, err, net.ErrClosed)
		return nil
	})
}

func TestMisuseOfHostsIsRefused(t *testing.T) {
	var stale *brewtest.Host
	brewtest.Run(t, func(f *brew.Fiber) error {
		stale = brewtest.NewHost(f, "db", testkit.Forever)
		testkit.Misuse(t, "another host has", func() { brewtest.NewHost(f, "db", testkit.Forever) })
		for _, name := range []string{"", "localhost", "127.0.0.1", "db:5432"} {
			testkit.Misuse(t, "cannot be dialled", func() { brewtest.NewHost(f, name, testkit.Forever) })
		}
		testkit.Misuse(t, "nil function", func() { brewtest.NewHost(f, "web", nil) })
		testkit.Misuse(t, "not running in this schedule", func() { brewtest.Partition(f, nil) })
		return nil
	})
	brewtest.Run(t, func(f *brew.Fiber) error {
		testkit.Misuse(t, "not running in this schedule", func() { stale.Restart(f) })
		return nil
	})
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "a fiber of brew.Run", func() { brewtest.NewHost(f, "db", testkit.Forever) })
		testkit.Misuse(t, "a fiber of brew.Run", func() { brewtest.Calm(f) })
	})
}

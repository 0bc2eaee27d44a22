package brewhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

// places are where a handler can make a call.
var places = map[string]func(f *brew.Fiber, call func() error) error{
	"on the fiber": func(_ *brew.Fiber, call func() error) error { return call() },
	"in Blocking": func(f *brew.Fiber, call func() error) error {
		return f.Blocking(func(context.Context) error { return call() })
	},
	"on a goroutine": func(f *brew.Fiber, call func() error) error {
		return f.Blocking(func(context.Context) error {
			result := make(chan error)
			go func() { result <- call() }()
			return <-result
		})
	},
}

func TestTimeoutOfAReadIsAnErrorAndLosesNothing(t *testing.T) {
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
				s.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
					var inside error
					err := f.Timeout(1500*time.Millisecond, func() error {
						inside = place(f, func() error {
							_, err := io.Copy(w, r.Body)
							return err
						})
						return nil
					})
					testkit.Is(t, inside, context.DeadlineExceeded)
					testkit.Is(t, err, context.DeadlineExceeded)
					return errors.Join(say(w, "|"), echoBody(f, w, r))
				})
				s.do(f, "/", trickle("a", "b", "c")).want(t, http.StatusOK, "a|bc")
			})
		})
	}
}

func TestAnswerAfterATimedOutReadMayStream(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.start(http.MaxBytesHandler(brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			testkit.Is(t, f.Timeout(time.Second/2, func() error { return echoBody(f, w, r) }), context.DeadlineExceeded)
			f.Sleep(time.Second / 2)
			return counting(f, w, r)
		}, wantNoLog(t)), 3))
		// The body passes the limit at the instant at which the response begins.
		s.do(f, "/", trickle("too long")).want(t, http.StatusOK, "123")
	})
}

func TestLoopThatIgnoresErrorsStillEnds(t *testing.T) {
	for name, call := range map[string]func(http.ResponseWriter, *http.Request){
		"read":  func(_ http.ResponseWriter, r *http.Request) { _, _ = r.Body.Read(make([]byte, 1)) },
		"write": func(w http.ResponseWriter, _ *http.Request) { _ = say(w, large()[:1000]) },
		"flush": func(w http.ResponseWriter, _ *http.Request) { _ = flush(w) },
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
				var ended brew.Gate
				s.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
					defer ended.Open()
					f.Canceler()(nil)
					for {
						call(w, r)
					}
				})
				s.do(f, "/", strings.NewReader("a body")).wantUnavailable(t)
				ended.Wait(f)
			})
		})
	}
}

func TestReadInADeferRunByACancelFails(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			_ = f.Timeout(time.Millisecond, func() error {
				f.Defer(func() { testkit.NoError(t, echoBody(f, w, r)) })
				defer func() { testkit.Is(t, echoBody(f, w, r), context.DeadlineExceeded) }()
				return testkit.Forever(f)
			})
			return nil
		})
		s.do(f, "/", trickle("a", "b")).want(t, http.StatusOK, "ab")
	})
}

func TestForwardingTheBody(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		backend := newMemorySite(t, false)
		backend.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			if r.URL.Path != "/early" {
				return echoBody(f, w, r)
			}
			_, err := io.CopyN(io.Discard, r.Body, 1)
			f.Sleep(time.Millisecond)
			w.Header().Set("Connection", "close")
			return errors.Join(err, say(w, "early"))
		})
		s.start(http.MaxBytesHandler(brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			a := backend.do(f, r.URL.Path, r.Body)
			return errors.Join(a.err, sayNow(w, a.body))
		}, wantNoLog(t)), 1<<20))
		s.do(f, "/", strings.NewReader(large()[:200_000])).want(t, http.StatusOK, large()[:200_000])

		// The transport is still reading the body when the backend has answered.
		start := time.Now()
		s.do(f, "/early", trickle("a", "b", "c")).want(t, http.StatusOK, "early")
		testkit.Equal(t, time.Since(start) < 2*time.Second, true)
	})
}

func TestGoroutinesThatOutliveTheHandlerGetDataOrAnError(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		var strays sync.WaitGroup
		s.mux.Handle("/", http.MaxBytesHandler(s.bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			w.WriteHeader(http.StatusOK)
			strays.Go(func() {
				body, _ := io.ReadAll(r.Body) // it may end in any way
				testkit.Equal(t, strings.HasPrefix(large(), string(body)), true)
				testkit.NoError(t, r.Body.Close())
			})
			strays.Go(func() {
				for sayNow(w, "stray") == nil {
					_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
				}
			})
			for range r.ContentLength % 200 {
				f.Yield() // the fiber is running while they are
				_ = say(w, "fiber")
			}
			return nil
		}), 50_000))
		for i := range 20 {
			s.do(t.Context(), "/", strings.NewReader(large()[:1+i*4011])) // any answer will do
			await(t, s.returned)
			strays.Wait()
			s.Client().CloseIdleConnections() // the server may be about to close this one
		}
		s.wantWorkerFree()
	})
}

func TestCanceledUploadLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
				countFiles := func() int {
					files, err := os.ReadDir(dir)
					testkit.NoError(t, err)
					return len(files)
				}
				s.handle(func(f *brew.Fiber, _ http.ResponseWriter, r *http.Request) error {
					r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
					return place(f, func() error { return r.ParseMultipartForm(1) })
				})
				head := "--b\r\nContent-Disposition: form-data; name=f; filename=a\r\n\r\n" + large()[:50_000]
				upload := brew.Start(f, func(f *brew.Fiber) (int, error) { return 0, s.do(f, "/", trickle(head, "more")).err })
				f.Sleep(1500 * time.Millisecond)
				testkit.Equal(t, countFiles(), 1)
				testkit.CancelAndJoin(t, f, upload)
				f.Sleep(time.Second)
				testkit.Equal(t, countFiles(), 0)
			})
		})
	}
}

func TestHijackGetsWhatACanceledReadTook(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := newMemorySite(t, false)
		got := brew.NewChan[string](1)
		s.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			_ = f.Timeout(time.Millisecond, func() error {
				_, err := r.Body.Read(make([]byte, 2))
				return err
			})
			f.Sleep(time.Minute)
			conn, buffered, err := http.NewResponseController(w).Hijack()
			testkit.NoError(t, err)
			text, err := buffered.Peek(buffered.Reader.Buffered())
			got.TrySend(string(text))
			return errors.Join(err, conn.Close())
		})
		conn, err := s.listener.dial()
		testkit.NoError(t, err)
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n")
		f.Sleep(time.Second)
		fmt.Fprint(conn, "abcd")
		testkit.Equal(t, got.RecvEvent().Sync(f), "abcd")
	})
}

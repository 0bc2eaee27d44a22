package brewhttp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func echoBody(_ *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return say(w, string(body))
}

// slowBody returns a request body that arrives only as the test writes it.
func slowBody(t *testing.T) (io.Reader, io.WriteCloser) {
	r, w := io.Pipe()
	t.Cleanup(func() { w.Close() })
	return r, w
}

func TestBodyOfAnySize(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", echoBody)
		for _, n := range []int{0, 1, 32<<10 - 1, 32 << 10, 32<<10 + 1, 1 << 20} {
			text := large()[:n]
			s.do(t.Context(), "/", strings.NewReader(text)).want(t, http.StatusOK, text)
			unknownLength := io.MultiReader(strings.NewReader(text))
			s.do(t.Context(), "/", unknownLength).want(t, http.StatusOK, text)
		}
	})
}

func TestUnreadBodyKeepsTheConnection(t *testing.T) {
	s := newSite(t, "http1")
	const request = "POST /ping HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\nhello"
	text, err := io.ReadAll(s.raw(strings.Repeat(request, 20) + "GET /ping HTTP/1.0\r\n\r\n"))
	testkit.NoError(t, err)
	testkit.Equal(t, strings.Count(string(text), "200 OK"), 21)
}

func TestCanceledReadLosesNothing(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		timedOut := make(chan error, 1)
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			timedOut <- f.Timeout(time.Millisecond, func() error { return echoBody(f, w, r) })
			return echoBody(f, w, r)
		})
		body, sender := slowBody(t)
		a := s.later(t.Context(), "/", body)
		testkit.Is(t, await(t, timedOut), context.DeadlineExceeded)
		s.wantWorkerFree()
		fmt.Fprint(sender, "at ")
		fmt.Fprint(sender, "last")
		sender.Close()
		await(t, a).want(t, http.StatusOK, "at last")
	})
}

// stalledRequests have bodies that stop after their first bytes.
var stalledRequests = []string{
	"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf",
	"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 100000\r\n\r\nhalf",
	"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
}

func TestTimeoutAnswersAStalledSenderAndCloses(t *testing.T) {
	for _, write := range []func(http.ResponseWriter, string) error{say, sayNow} {
		s := newSite(t, "http1")
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			testkit.Is(t, f.Timeout(10*time.Millisecond, func() error { return echoBody(f, w, r) }), context.DeadlineExceeded)
			w.WriteHeader(http.StatusRequestTimeout)
			return write(w, "too slow")
		})
		for _, request := range stalledRequests {
			wire := bufio.NewReader(s.raw(request))
			response, err := http.ReadResponse(wire, nil)
			if err != nil {
				t.Fatal(err)
			}
			text, err := io.ReadAll(response.Body)
			answer{status: response.StatusCode, body: string(text), err: err}.want(t, http.StatusRequestTimeout, "too slow")
			testkit.NoError(t, response.Body.Close())
			_, err = wire.ReadByte()
			testkit.Is(t, err, io.EOF)
		}
	}
}

func TestSenderLeavesPartWay(t *testing.T) {
	s := newSite(t, "http1")
	entered := make(chan struct{}, 1)
	s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		entered <- struct{}{}
		err := echoBody(f, w, r)
		testkit.Is(t, err, io.ErrUnexpectedEOF)
		return err
	})
	for _, request := range stalledRequests {
		conn := s.raw(request)
		await(t, entered)
		s.wantWorkerFree()
		conn.Close()
		await(t, s.returned) // and nothing is logged
	}
}

func TestStalledSenderDoesNotDelayShutdown(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		entered := make(chan struct{})
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			close(entered)
			return echoBody(f, w, r)
		})
		body, _ := slowBody(t)
		a := s.later(t.Context(), "/", body)
		await(t, entered)
		s.cancel()
		await(t, s.served)
		await(t, a).wantUnavailable(t)
	})
}

func TestFullDuplex(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(_ *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			err := errors.Join(http.NewResponseController(w).EnableFullDuplex(), flush(w))
			for lines := bufio.NewScanner(r.Body); err == nil && lines.Scan(); {
				err = sayNow(w, strings.ToUpper(lines.Text())+"\n")
			}
			return err
		})
		body, sender := slowBody(t)
		lines := bufio.NewScanner(s.stream(body))
		for _, word := range []string{"one", "two"} {
			fmt.Fprintln(sender, word)
			lines.Scan()
			testkit.Equal(t, lines.Text(), strings.ToUpper(word))
		}
		sender.Close()
		testkit.Equal(t, lines.Scan(), false)
		testkit.NoError(t, lines.Err())
	})
}

func TestReadDeadline(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			testkit.NoError(t, http.NewResponseController(w).SetReadDeadline(time.Now().Add(10*time.Millisecond)))
			// On HTTP/1 a failed read also ends the request's context.
			return f.Shield(func() error {
				testkit.Is(t, echoBody(f, w, r), os.ErrDeadlineExceeded)
				return nil
			})
		})
		body, _ := slowBody(t)
		s.later(t.Context(), "/", body)
		await(t, s.returned)
	})
}

func TestReadDeadlineAfterTheBodyHasArrived(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		err := errors.Join(echoBody(f, w, r), http.NewResponseController(w).SetReadDeadline(time.Now()))
		f.Sleep(20 * time.Millisecond)
		return err
	})
	s.do(t.Context(), "/", strings.NewReader("hello")).want(t, http.StatusOK, "hello")
}

func TestExpectContinueWaitsForTheHandler(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/echo", echoBody)
	for path, want := range map[string]string{"/echo": "HTTP/1.1 100 Continue\r\n", "/ping": "HTTP/1.1 200 OK\r\n"} {
		conn := s.raw("POST " + path + " HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\nExpect: 100-continue\r\n\r\n")
		line, err := bufio.NewReader(conn).ReadString('\n')
		testkit.NoError(t, err)
		testkit.Equal(t, line, want)
	}
}

func TestUploadsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	countFiles := func() int {
		files, err := os.ReadDir(dir)
		testkit.NoError(t, err)
		return len(files)
	}
	var upload strings.Builder
	form := multipart.NewWriter(&upload)
	file, err := form.CreateFormFile("file", "big")
	testkit.NoError(t, err)
	fmt.Fprint(file, large()[:1000])
	testkit.NoError(t, form.Close())

	s := newSite(t, "http1")
	s.handle("/", func(_ *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		r.Header.Set("Content-Type", form.FormDataContentType())
		return errors.Join(r.ParseMultipartForm(1), say(w, fmt.Sprint(countFiles())))
	})
	s.do(t.Context(), "/", strings.NewReader(upload.String())).want(t, http.StatusOK, "1")
	testkit.Equal(t, countFiles(), 0)
}

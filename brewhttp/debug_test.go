package brewhttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

const debugMarkup = `</script><img src=x onerror="alert(1)">`

// A troubledShop is a program with one of everything that the page can show.
type troubledShop struct {
	stock, ledger brew.Mutex[int]
	visitors      *inbox.Inbox[int] // each leaks a fiber
	orders        *inbox.Inbox[int]
	stuck         chan struct{} // gets a value as each worker is held
	release       chan struct{} // lets them go
	closing       brew.Gate
}

func (s *troubledShop) main(f *brew.Fiber) error {
	f.Brew(s.takeOrders, brew.Daemon())
	f.Brew(brew.Bind(s.keep, &s.stock), brew.Named("restock"))
	f.Brew(brew.Bind(s.keep, &s.ledger), brew.Named("save"))
	f.Brew(s.listen, brew.Named("listener"))
	f.Brew(s.export, brew.Named("export"))
	f.Brew(testkit.Forever, brew.Named(debugMarkup), brew.Daemon())
	f.Brew(s.greet, brew.Named("greeter"), brew.Daemon())
	f.Brew(func(f *brew.Fiber) error { return f.Blocking(s.queryDatabase) }, brew.Named("search"))
	f.Brew(brew.Bind(s.nest, 18), brew.Named("crawler"))
	for range 25 {
		f.Yield()
	}
	f.Brew(func(*brew.Fiber) error {
		s.stuck <- struct{}{}
		<-s.release
		return nil
	}, brew.Named("loner"), brew.Thread())
	f.Brew(s.reports, brew.Named("reports"), brew.Thread())
	return nil
}

func (s *troubledShop) takeOrders(f *brew.Fiber) error {
	s.orders.Recv(f)
	return nil
}

func (s *troubledShop) keep(f *brew.Fiber, lock *brew.Mutex[int]) error {
	lock.With(f, func(*int) { s.closing.Wait(f) })
	return nil
}

func (s *troubledShop) greet(f *brew.Fiber) error {
	f.Brew(testkit.Forever, brew.Named("regular")) // it waits where the sessions do
	for range s.visitors.All(f) {
		f.Brew(testkit.Forever, brew.Named("session"))
	}
	return nil
}

func (s *troubledShop) queryDatabase(context.Context) error {
	<-s.release
	return nil
}

func (s *troubledShop) nest(f *brew.Fiber, depth int) error {
	if depth > 0 {
		f.Brew(brew.Bind(s.nest, depth-1), brew.Named("crawl"))
	}
	f.Select(s.closing.Opened().Into(nil), brew.After(time.Hour).Into(nil))
	return nil
}

func (s *troubledShop) listen(f *brew.Fiber) error {
	for i := range 1200 {
		f.Brew(func(f *brew.Fiber) error {
			if i%100 == 0 {
				lock := &s.stock
				if i == 700 {
					lock = &s.ledger
				}
				f.Brew(testkit.Forever, brew.Named(fmt.Sprint("reader of ", i/100)), brew.Daemon())
				lock.With(f, func(*int) {})
			}
			f.Select(s.closing.Opened().Into(nil), brew.After(time.Hour).Into(nil))
			return nil
		}, brew.Named(fmt.Sprint("conn-", i)))
	}
	s.closing.Wait(f)
	return nil
}

func (s *troubledShop) export(f *brew.Fiber) error {
	upload := f.Go(func(f *brew.Fiber) error {
		f.Defer(func() { s.closing.Wait(f) })
		return testkit.Forever(f)
	}, brew.Named("upload"))
	upload.Canceler()(&brew.PanicError{Value: debugMarkup + strings.Repeat(" and so on", 30) + " to the end", File: "export.go", Line: 7})
	return nil
}

func (s *troubledShop) reports(f *brew.Fiber) error {
	f.Brew(func(*brew.Fiber) error {
		s.stuck <- struct{}{}
		<-s.release
		return nil
	}, brew.Named("monthly report"))
	s.closing.Wait(f)
	return nil
}

// runTroubledShop runs one until the test ends.
func runTroubledShop(t *testing.T) *troubledShop {
	t.Helper()
	s := &troubledShop{
		orders:   inbox.New[int](1, inbox.DropNewest),
		visitors: inbox.New[int](100, inbox.DropNewest),
		stuck:    make(chan struct{}),
		release:  make(chan struct{}),
	}
	ended := make(chan error)
	go func() { ended <- brew.Run(context.Background(), s.main, brew.WithStallWarning(0)) }()
	<-s.stuck
	<-s.stuck
	t.Cleanup(func() {
		close(s.release)
		s.closing.Open()
		testkit.NoError(t, <-ended)
	})
	return s
}

func askDebug(method, query string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	brewhttp.Debug().ServeHTTP(response, httptest.NewRequest(method, "/any/path"+query, nil))
	return response
}

func TestDebugServesTextAndJSON(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runTroubledShop(t)
		synctest.Wait()
		text := askDebug(http.MethodGet, "?format=text")
		testkit.Equal(t, text.Header().Get("Content-Type"), "text/plain; charset=utf-8")
		testkit.Equal(t, text.Header().Get("X-Content-Type-Options"), "nosniff")
		testkit.Equal(t, text.Body.String(), brew.Snapshot().String())

		data := askDebug(http.MethodGet, "?format=json")
		testkit.Equal(t, data.Header().Get("Content-Type"), "application/json")
		var tree brew.Tree
		testkit.NoError(t, json.Unmarshal(data.Body.Bytes(), &tree))
		testkit.Equal(t, tree.String(), text.Body.String())
		whole, err := json.Marshal(brew.Snapshot())
		testkit.NoError(t, err)
		testkit.Equal(t, data.Body.String(), string(whole)+"\n")
	})
}

func TestDebugRefusesWhatItCannotServe(t *testing.T) {
	testkit.Equal(t, askDebug(http.MethodGet, "?format=xml").Code, http.StatusBadRequest)
	for _, filter := range []string{strings.Repeat("a+", 21), strings.Repeat("a", 2001)} {
		testkit.Equal(t, askDebug(http.MethodGet, "?filter="+filter).Code, http.StatusBadRequest)
	}
	testkit.Equal(t, askDebug(http.MethodPost, "").Code, http.StatusMethodNotAllowed)
}

func TestDebugIsNotMountedByImporting(t *testing.T) {
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/brew", nil))
	testkit.Equal(t, pattern, "")
}

func TestDebugSaysWhenNothingRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if page := askDebug(http.MethodGet, "").Body.String(); !strings.Contains(page, "No worker is running") {
			t.Errorf("got %s", page)
		}
	})
}

func TestDebugPageStaysSmallWhenEveryFiberDiffers(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		startAllDifferent(f, 3000)
		f.Brew(testkit.Forever, brew.Named("the odd one"), brew.Daemon())
		testkit.Settle(f)

		page := askDebug(http.MethodGet, "").Body.String()
		testkit.Equal(t, strings.Count(page, `class="fiber"`), 102)
		wantInPage(t, page, "leaves out 2,900 more fibers", "the odd one")
		wantInPage(t, askDebug(http.MethodGet, "?filter=conn-2999").Body.String(), ">1 matching<", "<bdi>cause 2999</bdi>")
		wantInPage(t, askDebug(http.MethodGet, "?format=text").Body.String(), "[canceled: cause 2999]")
	})
}

// startAllDifferent starts n fibers that have a cause each, and stay until the scope exits.
func startAllDifferent(f *brew.Fiber, n int) {
	var closing brew.Gate
	for i := range n {
		f.Go(func(f *brew.Fiber) error {
			return f.Shield(func() error { closing.Wait(f); return nil })
		}, brew.Named(fmt.Sprint("conn-", i))).Canceler()(fmt.Errorf("cause %d", i))
	}
	f.Defer(closing.Open)
}

func wantInPage(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("the page has no %q", part)
		}
	}
}

func TestDebugFilterCountsEachFiberThatMatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runTroubledShop(t)
		synctest.Wait()
		for filter, want := range map[string]string{
			"conn-0":                  "1 matching",
			"CONN-1177":               "1 matching",
			"conn-117":                "11 matching",
			"name:conn-117":           "1 matching",
			`name:"Monthly Report"`:   "1 matching",
			`"monthly rep`:            "1 matching",
			"mutex restock":           "11 matching",
			`"held by save"`:          "1 matching",
			"conn-700 restock":        "Nothing matches",
			"onerror":                 "2 matching",
			"is:canceled is:cleaning": "1 matching",
			"is:blocked":              "2 matching",
			"is:":                     "Nothing matches",
			"queryDatabase":           "1 matching",
			"\xff\x00 (":              "Nothing matches",
		} {
			page := askDebug(http.MethodGet, "?filter="+url.QueryEscape(filter)).Body.String()
			_, got, _ := strings.Cut(page, `id="matches" data-live>`)
			if got, _, _ = strings.Cut(got, "<"); got != want {
				t.Errorf("the filter %q gives %q, want %q", filter, got, want)
			}
		}
	})
}

func BenchmarkDebug(b *testing.B) {
	testkit.NoError(b, brew.Run(b.Context(), func(f *brew.Fiber) error {
		startAllDifferent(f, 100_000)
		done := make(chan struct{})
		go func() {
			defer close(done)
			for _, query := range []string{"format=html", "filter=conn-17", "format=json"} {
				b.Run(query, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						response := httptest.NewRecorder()
						response.Body = nil
						brewhttp.Debug().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/?"+query, nil))
					}
				})
			}
		}()
		brew.RecvFrom(f, done)
		return nil
	}, brew.WithStallWarning(0)))
}

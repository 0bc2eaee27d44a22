package brewhttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/browsertest"
	"github.com/brew/brew/internal/testkit"
)

const debugMarkup = `</script><img src=x onerror="alert(1)">`

// A troubledShop is a program with one of everything that the page can show.
type troubledShop struct {
	stock   brew.Mutex[int]
	orders  *inbox.Inbox[int]
	stuck   chan struct{} // closed once a worker is held
	release chan struct{} // lets it go
	closing brew.Gate
}

func (s *troubledShop) main(f *brew.Fiber) error {
	f.Brew(s.takeOrders, brew.Daemon())
	f.Brew(s.restock, brew.Named("restock"))
	f.Brew(s.listen, brew.Named("listener"))
	f.Brew(s.export, brew.Named("export"))
	f.Brew(testkit.Forever, brew.Named(debugMarkup), brew.Daemon())
	for range 5 {
		f.Yield()
	}
	f.Brew(s.reports, brew.Named("reports"), brew.Thread())
	return nil
}

func (s *troubledShop) takeOrders(f *brew.Fiber) error {
	s.orders.Recv(f)
	return nil
}

func (s *troubledShop) restock(f *brew.Fiber) error {
	s.stock.With(f, func(*int) { s.closing.Wait(f) })
	return nil
}

func (s *troubledShop) listen(f *brew.Fiber) error {
	for i := range 1200 {
		f.Brew(func(f *brew.Fiber) error {
			if i%100 == 0 {
				s.stock.With(f, func(*int) {})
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
	upload.Canceler()(&brew.PanicError{Value: debugMarkup, File: "export.go", Line: 7})
	return nil
}

func (s *troubledShop) reports(f *brew.Fiber) error {
	f.Brew(func(*brew.Fiber) error {
		close(s.stuck)
		<-s.release
		return nil
	}, brew.Named("monthly report"))
	s.closing.Wait(f)
	return nil
}

// runTroubledShop runs one until the test ends.
func runTroubledShop(t *testing.T) {
	t.Helper()
	s := &troubledShop{orders: inbox.New[int](1, inbox.DropNewest), stuck: make(chan struct{}), release: make(chan struct{})}
	ended := make(chan error)
	go func() { ended <- brew.Run(context.Background(), s.main, brew.WithStallWarning(0)) }()
	<-s.stuck
	t.Cleanup(func() {
		close(s.release)
		s.closing.Open()
		testkit.NoError(t, <-ended)
	})
}

func askDebug(method, query string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	brewhttp.Debug().ServeHTTP(response, httptest.NewRequest(method, "/any/path"+query, nil))
	return response
}

func TestDebugServesTextAndJSON(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runTroubledShop(t)
		text := askDebug(http.MethodGet, "?format=text")
		testkit.Equal(t, text.Header().Get("Content-Type"), "text/plain; charset=utf-8")
		testkit.Equal(t, text.Header().Get("X-Content-Type-Options"), "nosniff")
		testkit.Equal(t, text.Body.String(), brew.Snapshot().String())

		data := askDebug(http.MethodGet, "?format=json")
		testkit.Equal(t, data.Header().Get("Content-Type"), "application/json")
		var tree brew.Tree
		testkit.NoError(t, json.Unmarshal(data.Body.Bytes(), &tree))
		testkit.Equal(t, tree.String(), text.Body.String())
	})
}

func TestDebugRefusesWhatItCannotServe(t *testing.T) {
	testkit.Equal(t, askDebug(http.MethodGet, "?format=xml").Code, http.StatusBadRequest)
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

// debugDriver uses the page in a frame, and notes what is visible at each step.
const debugDriver = `<!doctype html><pre id="notes"></pre>
<iframe src="/debug/brew#filter=upload" width="1300" height="900"></iframe>
<script>
document.querySelector("iframe").onload = (event) => {
  const page = event.target.contentDocument;
  const visible = (selector) => [...page.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const note = (step, selector) => {
    notes.textContent += step + ": " + visible(selector).map((e) => e.textContent).filter(Boolean).join("|") + "\n";
  };
  const type = (text) => {
    page.getElementById("filter").value = text;
    page.getElementById("filter").dispatchEvent(new Event("input"));
  };
  note("alarm", ".alarm h2 bdi, .alarm code:first-child");
  note("address", "ul ul .name");
  note("cause", ".row .canceled");
  type("CONN-1177");
  note("folded name", "#matches, .found");
  type("mutex restock");
  note("two words", "#matches");
  type("onerror");
  note("markup", "#matches, img, #tree > li > ul > li > .row:not(.context) .name");
  type("no such thing");
  note("none", "#matches, .name");
  page.querySelector("button.cleaning").click();
  note("button", ".row:not(.context) .name");
  visible(".where").at(-1).click();
  note("stack", ".detail li:first-child span:first-child");
  type("");
  page.getElementById("fold").click();
  note("folded", "ul ul .name");
  visible("button.twist")[0].click();
  note("one level", "ul ul .name");
};
</script>`

func TestDebugPageInABrowser(t *testing.T) {
	runTroubledShop(t)
	mux := http.NewServeMux()
	mux.Handle("/debug/brew", brewhttp.Debug())
	mux.HandleFunc("/driver", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, debugDriver) })
	server := httptest.NewServer(mux)
	defer server.Close()

	page := browsertest.Launch(t).Open(t, server.URL+"/driver")
	_, notes, _ := strings.Cut(page.Eval(`notes.outerHTML`), `<pre id="notes">`)
	notes, _, _ = strings.Cut(notes, "\n</pre>")
	testkit.EqualSlices(t, strings.Split(html.UnescapeString(notes), "\n"), []string{
		"alarm: monthly report|channel receive",
		"address: export|upload",
		"cause: canceled: panic at export.go:7: " + debugMarkup,
		"folded name: 1 matching|including conn-1177",
		"two words: 12 matching",
		"markup: 2 matching|" + debugMarkup,
		"none: Nothing matches",
		"button: upload",
		"stack: github.com/brew/brew/brewhttp_test.(*troubledShop).export.func1.1",
		"folded: ",
		"one level: brewhttp_test.(*troubledShop).takeOrders|restock|listener|export|" + debugMarkup + "|reports",
	})
}

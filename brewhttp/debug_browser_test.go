package brewhttp_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/browsertest"
	"github.com/brew/brew/internal/testkit"
)

const belowRoot = `texts("ul ul .name")`

// inRow returns an expression for a part of the first row that has a name.
func inRow(name, selector string) string {
	return fmt.Sprintf(`all(".row").find((row) => row.querySelector(".name").textContent == %q)?.querySelector(%q)`, name, selector)
}

func TestDebugPageInABrowser(t *testing.T) {
	browser := browsertest.Launch(t)
	serve := func(t *testing.T) *httptest.Server {
		server := httptest.NewServer(brewhttp.Debug())
		t.Cleanup(server.Close)
		return server
	}

	t.Run("updates by itself", func(t *testing.T) {
		server := serve(t)
		page := browser.Open(t, server.URL)
		page.Want(`texts("h1")`, "0 fibers on 0 workers")
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- brew.Run(ctx, testkit.Forever) }()
		defer func() {
			stop()
			testkit.Is(t, <-ended, brew.ErrCanceled)
		}()
		page.Await(`texts("h1, #empty")`, "1 fiber on 1 worker ▲ +1")

		server.Close()
		page.Eval(`one("#refresh").click()`)
		page.Await(`texts("#trouble, .state")`, "Not up to date: the program cannot be reached.|parked")
	})

	shop := runTroubledShop(t)
	address := serve(t).URL + "/debug/brew"

	t.Run("filters", func(t *testing.T) {
		page := browser.Open(t, address+"#filter=conn-700")
		page.Await(belowRoot, "listener|conn-700|reader of 7")
		page.Want(`texts("#matches, .match .wait")`, "1 matching|Mutex.With held by save")
		page.Want(`texts(".alarm h2 bdi, .alarm code:first-child")`, "monthly report|channel receive")
		page.Screenshot("filtered")

		page.Eval(`location.hash = "filter=upload"`)
		page.Await(belowRoot, "export|upload")
		page.Want(`texts(".row .canceled")[0].endsWith("…")`, "true")
		page.Eval(inRow("upload", ".where") + ".click()")
		page.Want(`texts(".detail p").at(-1).endsWith("to the end")`, "true")
		page.Want(`texts(".detail li span")[0]`, "github.com/brew/brew/brewhttp_test.(*troubledShop).export.func1.1")

		page.Type("#filter", "onerror")
		page.Await(`texts("#matches, img, .match .name")`, "2 matching|upload|"+debugMarkup)
		page.Want(`location.hash`, "#filter=onerror")
		page.Eval(`one("button.blocked").click()`)
		page.Await(`texts(".match :is(.name, .state)")`, "loner|blocked|monthly report|holding")
		page.Type("#filter", strings.Repeat("word ", 30))
		page.Await(`texts("#trouble")`, "Not up to date: the filter is too long; use at most 20 words and 2000 bytes.")
	})

	t.Run("every link has a target", func(t *testing.T) {
		page := browser.Open(t, address)
		page.Want(`Promise.all(all("nav a").map(async (a) => (await fetch(a.href)).status))`, "200|200")
		page.Want(`texts("main a")`, "restock|save")
		for _, holder := range []string{"restock", "save"} {
			page.Eval(fmt.Sprintf(`all("main a").find((a) => a.text == %q).click()`, holder))
			page.Await(`texts(".match .name")`, holder)
			page.Eval(`history.back()`)
			page.Await(`all(".match").length`, "0")
		}
	})

	t.Run("keeps the view and marks growth", func(t *testing.T) {
		page := browser.Open(t, address)
		page.Eval(inRow("listener", ".twist") + ".click()")
		page.Eval(inRow("search", ".where") + ".focus()")
		page.Press(browsertest.Enter)
		const view = `[` + belowRoot + `.filter((name) => name != "session"), texts(".detail"), document.activeElement.textContent, scrollY].flat()`
		before := page.Eval(view)
		for _, want := range []string{"3", "6"} {
			for i := range 3 {
				shop.visitors.Post(i)
			}
			page.Await(`(one("#refresh").click(), texts(".growth"))`, "▲ +"+want+"|▲ +"+want)
			page.Want(inRow("session", ".growth")+".textContent", "▲ +"+want)
			page.Want(view, before)
		}
		page.Screenshot("growth")

		page.Eval(`one("#fold").click()`)
		page.Want(belowRoot, "")
		page.Want(`getComputedStyle(one(".who"), "::after").content`, `"▲ below"`)
		page.Type("#filter", "name:session")
		page.Await(belowRoot, "greeter|session")
		page.Type("#filter", " ")
		page.Await(`texts(".detail").length`, "1")
		page.Eval(`one("#reset").click()`)
		page.Await(`texts(".growth")`, "")
	})

	t.Run("looks", func(t *testing.T) {
		page := browser.Open(t, address+"#filter=name:crawler")
		page.Await(`texts("#matches")`, "1 matching")
		page.CheckLooks(func(screen browsertest.Screen) {
			page.Want(`all(".wait").every((call) => call.offsetHeight < 70)`, "true")
			page.Eval(`all(".row").at(-1).scrollIntoView({block: "end"})`)
			page.Screenshot("deep-" + screen.String())
		})

		page.Type("#filter", " ")
		page.Await(`all(".match").length`, "0")
		page.Eval(inRow("search", ".where") + ".click()")
		page.CheckLooks(func(screen browsertest.Screen) {
			page.Eval(`scrollTo(0, 0)`)
			page.Screenshot("top-" + screen.String())
		})

		for _, screen := range []browsertest.Screen{browsertest.Desktop, browsertest.Screens[2]} {
			page.Show(screen)
			// Put a button just under the bar, and come to it from the next.
			page.Eval(`(all(".where")[1].focus(), scrollBy(0, all(".where")[0].getBoundingClientRect().top - 2))`)
			page.Press(browsertest.ShiftTab)
			page.Want(`[document.activeElement == one(".where"), inSight(document.activeElement)]`, "true|true")
		}
	})
}

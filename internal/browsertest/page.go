package browsertest

import (
	_ "embed" // for the helpers
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brew/brew/internal/testkit"
)

// helpers defines the functions that a test's expressions may call.
//
//go:embed helpers.js
var helpers string

// A Screen is a device, and the colour scheme that its user prefers.
type Screen struct {
	Width, Height int
	Scheme        string
}

// The screens that pages are tested on.
var (
	Desktop = Screen{1400, 900, "light"}
	Screens = []Screen{Desktop, {1400, 900, "dark"}, {390, 800, "light"}, {390, 800, "dark"}}
)

func (s Screen) String() string { return fmt.Sprint(s.Width, "-", s.Scheme) }

// A Page is a tab of a browser. Its methods fail the test if the browser does.
type Page struct {
	t       *testing.T
	browser *Browser
	session string
}

// FileURL returns the address of the file at an absolute path.
func FileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// Open loads an address in a new tab on the [Desktop]. The tab closes with the test,
// which fails if a script has thrown or has broken the page's security policy.
func (b *Browser) Open(t *testing.T, address string) *Page {
	t.Helper()
	p := &Page{t: t, browser: b}
	var tab struct{ TargetID, SessionID string }
	p.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	p.call("Browser.grantPermissions", params{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}}, nil)
	p.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	p.session = tab.SessionID
	t.Cleanup(func() {
		p.Want(`errors`, "")
		p.call("Page.close", nil, nil)
	})
	p.call("Page.enable", nil, nil)
	p.call("Page.addScriptToEvaluateOnNewDocument", params{"source": helpers}, nil)
	p.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	p.Show(Desktop)
	p.call("Page.navigate", params{"url": address}, nil)
	p.Await(`location.href != "about:blank" && document.readyState`, "complete")
	return p
}

func (p *Page) call(method string, args params, result any) {
	p.t.Helper()
	if err := p.browser.call(p.session, method, args, result); err != nil {
		p.t.Fatalf("%s: %v", method, err)
	}
}

// Show moves the page to another screen.
func (p *Page) Show(s Screen) {
	p.t.Helper()
	p.call("Emulation.setDeviceMetricsOverride",
		params{"width": s.Width, "height": s.Height, "deviceScaleFactor": 1, "mobile": s.Width < s.Height}, nil)
	p.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": s.Scheme}}}, nil)
	p.Eval(`new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))`)
}

// Eval returns the value of a JavaScript expression as text. It waits for a promise,
// and joins the items of an array with bars.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	source := fmt.Sprintf(`(async () => [await (%s)].flat().join("|"))()`, expression)
	p.call("Runtime.evaluate", params{"expression": source, "awaitPromise": true}, &reply)
	if thrown := reply.ExceptionDetails; thrown != nil {
		p.t.Fatalf("%s: %s", expression, thrown.Exception.Description)
	}
	return reply.Result.Value
}

// Want checks the value of an expression.
func (p *Page) Want(expression, want string) {
	p.t.Helper()
	if got := p.Eval(expression); got != want {
		p.t.Errorf("%s\n got %q\nwant %q", expression, got, want)
	}
}

// Await waits until an expression has a value.
func (p *Page) Await(expression, want string) {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	for got := p.Eval(expression); got != want; got = p.Eval(expression) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\n is still %q\nwant %q", expression, got, want)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// A Key is one that [Page.Press] can press.
type Key struct {
	name, text      string
	code, modifiers int
}

// The keys.
var (
	Enter    = Key{name: "Enter", text: "\r", code: 13}
	Tab      = Key{name: "Tab", code: 9}
	ShiftTab = Key{name: "Tab", code: 9, modifiers: 8}
)

// Press presses a key and lets it go.
func (p *Page) Press(key Key) {
	p.t.Helper()
	for _, kind := range []string{"keyDown", "keyUp"} {
		p.call("Input.dispatchKeyEvent",
			params{"type": kind, "key": key.name, "text": key.text, "windowsVirtualKeyCode": key.code, "modifiers": key.modifiers}, nil)
	}
}

// Type replaces the text of the field that a selector finds.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	p.Eval(fmt.Sprintf(`(one(%q).focus(), document.activeElement.select())`, selector))
	p.call("Input.insertText", params{"text": text}, nil)
}

// CheckLooks checks on every screen that the page needs no scrolling sideways, and
// that its text has enough contrast. It then calls more.
func (p *Page) CheckLooks(more func(Screen)) {
	p.t.Helper()
	for _, screen := range Screens {
		p.Show(screen)
		p.Want(fmt.Sprint(`document.documentElement.scrollWidth <= `, screen.Width), "true")
		p.Want(`faintTexts()`, "")
		more(screen)
	}
	p.Show(Desktop)
}

// Screenshot saves a picture of the window, if `go test -artifacts` is to keep it.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	var picture struct{ Data []byte }
	p.call("Page.captureScreenshot", nil, &picture)
	testkit.NoError(p.t, os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+".png"), picture.Data, 0o644))
}

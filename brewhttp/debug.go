package brewhttp

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/phrase"
)

// Debug returns a handler that shows a [brew.Snapshot] as a page that folds and
// filters, or with ?format=json or ?format=text as data or as [brew.Dump] writes
// it. It answers at any path, and needs no worker to be responsive.
//
// It reveals names, file paths and the causes of cancels, and each request pauses
// every worker briefly, so serve it on loopback or behind authentication.
func Debug() http.Handler { return http.HandlerFunc(serveDebug) }

func serveDebug(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "this page is read-only; use GET", http.StatusMethodNotAllowed)
		return
	}
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")

	// A write fails only when the client has gone, and then there is nobody to tell.
	switch r.URL.Query().Get("format") {
	case "", "html":
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy",
			"default-src 'none'; img-src data:; style-src "+sourceHash(debugStyle)+"; script-src "+sourceHash(debugScript))
		_ = debugTemplate().Execute(w, newDebugPage(brew.Snapshot()))
	case "json":
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(brew.Snapshot())
	case "text":
		header.Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, brew.Snapshot().String())
	default:
		http.Error(w, "unknown format; use html, json or text", http.StatusBadRequest)
	}
}

// sourceHash lets a Content-Security-Policy admit one inline element.
func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var (
	//go:embed debug.html
	debugHTML string
	//go:embed debug.css
	debugStyle string
	//go:embed debug.js
	debugScript string
)

var debugTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"number":   phrase.Number[int],
		"total":    phrase.Number[uint64],
		"count":    phrase.Count,
		"workers":  phrase.Workers,
		"position": phrase.Position,
	}).Parse(debugHTML))
})

// debugPage is what the template is given.
type debugPage struct {
	*brew.Tree
	Taken                                time.Time
	Holders                              []*brew.FiberInfo
	Fibers, Runnable, Canceled, Cleaning int
	Style                                template.CSS
	Script                               template.JS
}

func newDebugPage(tree *brew.Tree) *debugPage {
	page := &debugPage{Tree: tree, Taken: time.Now(), Style: template.CSS(debugStyle), Script: template.JS(debugScript)}
	for _, info := range tree.All() {
		page.Fibers += info.Count
		switch info.State {
		case brew.FiberHolding:
			page.Holders = append(page.Holders, info)
		case brew.FiberRunnable, brew.FiberUnstarted:
			page.Runnable += info.Count
		default:
		}
		if info.Canceled {
			page.Canceled += info.Count
		}
		if info.Cleaning {
			page.Cleaning += info.Count
		}
	}
	return page
}

package brewhttp

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/observe"
	"github.com/brew/brew/internal/phrase"
)

// Debug returns a handler that shows the fibers of the process, as [brew.Snapshot] sees
// them. It answers at any path, and even while a worker is stuck.
//
// By default it serves a page that folds, filters and keeps itself up to date. With
// ?format=json it serves the [brew.Tree], and with ?format=text what [brew.Dump] writes.
//
// The page reveals names, file paths and the causes of cancels, and each request pauses
// every worker briefly. So serve it only on loopback, or behind authentication.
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
		servePage(w, r.URL.Query().Get("filter"))
	case "json":
		header.Set("Content-Type", "application/json")
		writeTreeJSON(w, brew.Snapshot())
	case "text":
		header.Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, brew.Snapshot().String())
	default:
		http.Error(w, "unknown format; use html, json or text", http.StatusBadRequest)
	}
}

func servePage(w http.ResponseWriter, query string) {
	filter, err := observe.ParseFilter(query)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; connect-src 'self'; img-src data:; "+
		"style-src "+sourceHash(debugStyle)+"; script-src "+sourceHash(debugScript))
	page := newDebugPage(filter)
	page.Query = query
	_ = debugTemplate().Execute(w, page)
}

// writeTreeJSON writes what json.Marshal would, but one entry at a time. Each entry
// repeats its stack, so the text can be far larger than the tree.
func writeTreeJSON(w io.Writer, tree *brew.Tree) {
	out := bufio.NewWriter(w)
	// unclosed writes a struct without its closing brace. Plain data always encodes.
	unclosed := func(v any) {
		text, _ := json.Marshal(v)
		_, _ = out.Write(text[:len(text)-1])
	}
	var list func(field string, infos []*brew.FiberInfo)
	list = func(field string, infos []*brew.FiberInfo) {
		_, _ = out.WriteString(`,"` + field + `":[`)
		for i, info := range infos {
			if i > 0 {
				_ = out.WriteByte(',')
			}
			childless := *info
			childless.Children = nil
			unclosed(&childless)
			if len(info.Children) > 0 {
				list("children", info.Children)
			}
			_ = out.WriteByte('}')
		}
		_ = out.WriteByte(']')
	}
	unclosed(tree.Metrics)
	list("roots", tree.Roots)
	_, _ = out.WriteString("}\n")
	_ = out.Flush()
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
		"place":    phrase.Place,
		"clip":     phrase.Clip,
	}).Parse(debugHTML))
})

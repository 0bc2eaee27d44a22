package brewhttp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brew/brew/internal/testkit"
)

// readingBehind leaves a goroutine waiting in a read of the body.
var readingBehind = action{name: "read behind", do: func(p *play) {
	go p.r.Body.Read(make([]byte, 1)) //nolint:errcheck // it only has to wait
	time.Sleep(time.Millisecond)
}}

// These are the differences in docs/http.md that concern an HTTP/1.1 body. Each
// case has a text that only brewhttp's answer contains.
func TestDocumentedDifferences(t *testing.T) {
	for want, s := range map[string]scenario{
		`"01234"(5 bytes`: {request: post(5, whole), script: script(writing(5000), readingAll)},
		"[<nil>] [2 <nil>]": {
			request: post(100, stalls),
			script:  script(closingBody, setting("Connection", "close"), saying("no")),
		},
		`[""(0 bytes, 00000000) EOF]`: {request: post(5, whole), script: script(readingAll, flushing, reading(1))},
		`close=true body="early"`:     {request: post(1, stalls), script: script(readingBehind, status(103), saying("early"), flushing)},
	} {
		seen := s.observe(t, ways["Blocking"], false)
		if text := seen.client + seen.handler; !strings.Contains(text, want) || strings.Contains(text, "103 Early") {
			t.Errorf("%v: want %s and no hint in\n%s", s, want, text)
		}
		// net/http would wait for a read behind on a mutex, which stops virtual time.
		if s.script[0].name != readingBehind.name {
			plain := s.observe(t, plainly, false)
			testkit.Equal(t, strings.Contains(plain.client+plain.handler, want), false)
		}
	}
}

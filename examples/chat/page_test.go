package main

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/brew/brew/internal/browsertest"
)

func TestPageShowsMessagesAsText(t *testing.T) {
	const (
		name   = "<i>Bob</i>"
		markup = `<img src="data:," onerror="document.title='ran'"> &amp; <script>document.title='ran'</script>`
		typed  = "<b>tea</b> & cake?"
		lines  = `Array.from(document.querySelectorAll("#log p"), line => line.textContent)`
	)
	long := strings.Repeat("x", 200)
	onLoopback(t, func(s *site) {
		key := sha256.Sum256(s.cert.RawSubjectPublicKeyInfo)
		browser := browsertest.Launch(t, "--ignore-certificate-errors-spki-list="+base64.StdEncoding.EncodeToString(key[:]))
		page := browser.Open(t, "https://"+s.addr)
		page.Type("#name", "Ann")
		page.Press(browsertest.Enter)
		page.Await(lines, "Ann joined")

		bob := s.join("lobby", name)
		for _, text := range []string{markup, long} {
			bob.say(text)
			bob.want("said", name, text)
		}
		page.Type("#text", typed)
		page.Press(browsertest.Enter)
		bob.want("said", "Ann", typed)
		page.Await(lines, strings.Join([]string{"Ann joined", name + " joined", name + ": " + markup, name + ": " + long, "Ann: " + typed}, "|"))
		page.Want(`document.querySelectorAll("#log :not(p, bdi)").length`, "0")
		page.Want(`document.title`, "brew chat")
		page.CheckLooks(func(screen browsertest.Screen) { page.Screenshot("chat-" + screen.String()) })

		s.stop(nil)
		page.Await(lines+".at(-1)", "Disconnected: the server is stopping")
		page.Want(`document.querySelector("#join").hidden`, "false")
	})
}

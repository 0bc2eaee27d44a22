package main

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// The test leaves a screenshot, which `go test -artifacts` keeps.
func TestPageShowsMessagesAsText(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("no chromium on PATH")
	}
	const (
		name   = "<i>Bob</i>"
		markup = `<img src="data:," onerror="document.title='ran'"> &amp; <script>document.title='ran'</script>`
		typed  = "<b>tea</b> & cake?"
	)
	onLoopback(t, func(s *site) {
		key := sha256.Sum256(s.cert.RawSubjectPublicKeyInfo)
		ctx, quit := chromedp.NewExecAllocator(s.ctx, append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(chromium),
			chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])),
			chromedp.WSURLReadTimeout(2*time.Minute),
		)...)
		defer quit()
		ctx, closeTab := chromedp.NewContext(ctx)
		defer closeTab()

		check(t, chromedp.Do(ctx,
			chromedp.EmulateViewport(640, 400),
			chromedp.Navigate("https://"+s.addr),
			chromedp.SendKeys(chromedp.CSS("#name"), "Ann"),
			chromedp.Click(chromedp.CSS("#join button")),
			chromedp.WaitVisible(chromedp.CSS("#log p")),
		))
		bob := s.join("lobby", name)
		bob.say(markup)
		bob.want("said", name, markup)
		check(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("#text"), typed), chromedp.Click(chromedp.CSS("#say button"))))
		bob.want("said", "Ann", typed)
		check(t, chromedp.Do(ctx, chromedp.WaitVisible(chromedp.CSS("#log p:nth-child(4)"))))

		picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		check(t, err)
		check(t, os.WriteFile(filepath.Join(t.ArtifactDir(), "chat.png"), picture, 0o600))

		s.stop(nil)
		check(t, chromedp.Do(ctx, chromedp.WaitVisible(chromedp.CSS("#join"))))
		got, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](`[
			document.title,
			"other elements: " + document.querySelectorAll("#log :not(p, bdi)").length,
			...Array.from(document.querySelectorAll("#log p"), line => line.textContent),
		]`))
		check(t, err)
		want := []string{
			"brew chat",
			"other elements: 0",
			"Ann joined",
			name + " joined",
			name + ": " + markup,
			"Ann: " + typed,
			"Disconnected: the server is stopping",
		}
		if !slices.Equal(got, want) {
			t.Errorf("the page holds\n%q, want\n%q", got, want)
		}
	})
}

// Package browsertest loads pages in headless Chromium, for tests of the HTML
// that brew writes. A test that uses it is skipped where there is no browser.
package browsertest

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience is how long a browser may take over one page, on a busy machine.
const patience = 2 * time.Minute

// FileURL returns the address of the file at an absolute path.
func FileURL(path string) string {
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: slashed}).String()
}

// DOM returns the document at address as the browser holds it once it has
// loaded and its scripts have run.
func DOM(t *testing.T, address string) string {
	t.Helper()
	return string(browse(t, "--dump-dom", address))
}

// Screenshot renders the page at address in a window of the given size. The
// picture is also saved as name in the test's artifact directory, which
// `go test -artifacts` keeps.
func Screenshot(t *testing.T, address, name string, width, height int) image.Image {
	t.Helper()
	path := filepath.Join(t.ArtifactDir(), name)
	browse(t, "--screenshot="+path, fmt.Sprintf("--window-size=%d,%d", width, height), "--hide-scrollbars", address)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("the browser saved no screenshot: %v", err)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatalf("decoding %s: %v", path, err)
	}
	return picture
}

func browse(t *testing.T, args ...string) []byte {
	t.Helper()
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, findBrowser(t), append(flags, args...)...)
	cmd.Stderr = &complaints
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return out
}

func findBrowser(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no chromium on PATH")
	return ""
}

package brewtest_test

import (
	"errors"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/browsertest"
	"github.com/brew/brew/internal/testkit"
)

// timelineOf finds a failure of main, and returns the path of its timeline.
func timelineOf(t *testing.T, main func(*brew.Fiber) error, opts ...brewtest.Option) string {
	t.Helper()
	mustFind(t, main, opts...)
	paths, err := filepath.Glob(filepath.Join(t.ArtifactDir(), "timeline-*.html"))
	if err != nil || len(paths) != 1 {
		t.Fatalf("want one timeline, got %q, %v", paths, err)
	}
	return paths[0]
}

func TestTimelineIsSelfContainedAndBounded(t *testing.T) {
	page, err := os.ReadFile(timelineOf(t, func(f *brew.Fiber) error {
		for {
			f.Yield()
		}
	}, brewtest.MaxSteps(50_000)))
	testkit.NoError(t, err)
	matches(t, string(page), `The first \d+ events are left out`)
	testkit.Equal(t, strings.Count(string(page), `class="event `), 1000)
	for _, outside := range []string{"<script", "<link", "src=", "url(", "://"} {
		if strings.Contains(string(page), outside) {
			t.Errorf("the page has %q", outside)
		}
	}
}

func TestTimelineKeepsUsersTextAsText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'">`
	dom := browsertest.DOM(t, browsertest.FileURL(timelineOf(t, func(f *brew.Fiber) error {
		f.Brew(func(f *brew.Fiber) error {
			if overslept(f) {
				return errors.New(markup)
			}
			return nil
		}, brew.Named(markup))
		f.Sleep(20 * ms)
		return nil
	})))
	if strings.Contains(dom, "<img") {
		t.Errorf("markup got through:\n%s", dom)
	}
	mentions(t, dom, `<pre id="cause">&lt;img`, `href="#departure1"`, `id="departure1"`, "woke 2 ms late", "BREW_REPLAY=brew1-")
	testkit.Equal(t, strings.Count(dom, `class="head lane`), 2)
}

func TestTimelineDrawsALaneForEachFiber(t *testing.T) {
	path := timelineOf(t, func(f *brew.Fiber) error { return tornAudit(f, false) })
	picture := browsertest.Screenshot(t, browsertest.FileURL(path), "timeline.png", 1200, 1400)
	last := 0
	for worker, rgb := range []uint32{0x3b76e0, 0x12967f, 0x9457d6} {
		x := upright(picture, rgb)
		if x <= last {
			t.Errorf("the lane of worker %d is at x=%d, and the one before it at x=%d", worker, x, last)
		}
		last = x
	}
}

// upright returns where the picture first has a vertical line of a colour, or -1.
func upright(picture image.Image, rgb uint32) int {
	const length = 15
	bounds := picture.Bounds()
	for x := range bounds.Max.X {
		run := 0
		for y := range bounds.Max.Y {
			if r, g, b, _ := picture.At(x, y).RGBA(); r>>8<<16|g>>8<<8|b>>8 != rgb {
				run = 0
			} else if run++; run == length {
				return x
			}
		}
	}
	return -1
}

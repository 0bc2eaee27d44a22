package brewtest_test

import (
	"errors"
	"fmt"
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
	matches(t, string(page), `>49,000 events left out<`)
	testkit.Equal(t, strings.Count(string(page), `class="event"`), 1000)
	for _, outside := range []string{"<link", "src=", "url(", "://"} {
		if strings.Contains(string(page), outside) {
			t.Errorf("the page has %q", outside)
		}
	}
}

func TestTimelineInABrowser(t *testing.T) {
	browser := browsertest.Launch(t)
	open := func(t *testing.T, main func(*brew.Fiber) error, opts ...brewtest.Option) *browsertest.Page {
		t.Helper()
		page := browser.Open(t, browsertest.FileURL(timelineOf(t, main, opts...)))
		page.Want(`deadLinks()`, "")
		page.Want(`texts("a[href='#failure']").length`, "1")
		return page
	}

	t.Run("a race long before its failure", func(t *testing.T) {
		page := open(t, failsLongAfterARace, brewtest.Exhaustive(1))
		page.Want(`texts("#origin")`, "audit failed at 7 s. Go to the failure")
		page.Want(`texts(".lane bdi").slice(0, 3)`, "audit|ann|bob")
		page.Want(`texts("ol a").map((text) => text.split(" at ")[0])`, "ann's 3 s sleep")
		page.Want(`texts(".row").filter((row) => /^3.01 s (ann|bob) resumes/.test(row)).length`, "2")
		// What is shown and what is said to be left out add up to the whole run.
		page.Want(`texts(".gap").reduce((sum, gap) => sum + parseInt(gap.replace(",", "")), all(".row").length)`,
			strings.ReplaceAll(matches(t, page.Eval(`texts("header")`), `of ([\d,]+) events`)[1], ",", ""))
		page.CheckLooks(func(screen browsertest.Screen) {
			page.Eval(`scrollTo(0, 0)`)
			page.Screenshot("top-" + screen.String())
			followLinks(page, screen)
		})
	})

	t.Run("a wide run", func(t *testing.T) {
		page := open(t, failsInACrowd)
		page.Want(`texts(".lane bdi")[0]`, "culprit")
		page.Want(`[all(".lane").length, texts(".lane bdi").at(-1).endsWith(" other fibers")]`, "50|true")
		page.Eval(`one("main").scrollTo(5000, 5000)`)
		page.Want(`all(".time").some(inSight) && all(".who").some(inSight) && all(".lane").some(inSight)`, "true")
		followLinks(page, browsertest.Desktop)
		page.Eval(`one("#list").click()`)
		page.Want(`new Set(all(".event").map((event) => event.offsetLeft)).size`, "1")
		page.Screenshot("list")
	})

	t.Run("a crash long before its failure", func(t *testing.T) {
		page := open(t, func(f *brew.Fiber) error {
			db := brewtest.NewHost(f, "db", testkit.Forever)
			db.Crash(f)
			brewtest.NewHost(f, "app", func(f *brew.Fiber) error {
				for range 1000 {
					f.Yield()
				}
				return errLate
			})
			return testkit.Forever(f)
		})
		page.Want(`texts(".departure .event").some((text) => /db.*crash|crash.*db/.test(text))`, "true")
		page.Want(`texts(".failure")[0].replace(/\/\S+/, "")`, "0 s app fails: too late")
	})

	t.Run("a deadlock", func(t *testing.T) {
		page := open(t, deadlocksInACrowd)
		page.Want(`texts(".lane bdi").slice(0, 2).sort()`, "backup|save")
		page.Want(`texts(".failure")[0].startsWith("1 ms backup waits in Mutex.With")`, "true")
	})

	t.Run("workers", func(t *testing.T) {
		page := open(t, func(f *brew.Fiber) error { return tornAudit(f, false) })
		page.Want(`new Set(all(".bar.running").map((bar) => getComputedStyle(bar).borderLeftColor)).size`, "3")
		followLinks(page, browsertest.Desktop)
	})

	t.Run("markup and the keyboard", func(t *testing.T) {
		const markup = `</script><img src=x onerror="document.title='run'">`
		page := open(t, func(f *brew.Fiber) error {
			f.Go(func(f *brew.Fiber) error {
				if overslept(f) {
					return errors.New(markup)
				}
				return nil
			}, brew.Named(markup))
			return nil
		})
		page.Want(`texts("img, #cause, .lane bdi")`, markup+"|"+markup+"|main")
		for range 5 { // the cause, two links, the command and its button
			page.Press(browsertest.Tab)
		}
		page.Press(browsertest.Enter)
		page.Await(`texts("#copied")`, "Copied.")
		matches(t, page.Eval(`navigator.clipboard.readText()`), `^BREW_REPLAY=brew\S+ go test -run '.*keyboard\$' .*/brewtest$`)
	})
}

// followLinks checks that each link brings its event into sight, with its time and its fiber.
func followLinks(page *browsertest.Page, screen browsertest.Screen) {
	for link := range strings.SplitSeq(page.Eval(`all("a").map((a) => a.hash)`), "|") {
		page.Eval(fmt.Sprintf(`one("a[href='%s']").click()`, link))
		page.Want(`[":target", ".row:has(:target) .time", ".row:has(:target) .who"].map(one).map(inSight)`, "true|true|true")
		page.Screenshot(link[1:] + "-" + screen.String())
	}
}

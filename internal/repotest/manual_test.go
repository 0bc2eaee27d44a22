package repotest

import (
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestManualQuotesTestedCode(t *testing.T) {
	var sources []string
	for _, name := range filesEnding(t, ".go") {
		if isTested(t, name) {
			sources = append(sources, "\n"+unindent(read(t, name)))
		}
	}
	for _, name := range filesEnding(t, ".md") {
		for _, block := range parsePage(read(t, name)).goBlocks {
			quotes := func(source string) bool { return strings.Contains(source, "\n"+block.text) }
			if !slices.ContainsFunc(sources, quotes) {
				t.Errorf("%s:%d: no tested .go file has these lines:\n%s", name, block.line, block.text)
			}
		}
	}
}

// isTested reports whether a Go file is test data that tests compile, or is built
// on Linux into a package that has tests.
func isTested(t *testing.T, name string) bool {
	if isTestData(name) {
		return within(name, "brewvet/testdata") || within(name, "brewtest/testdata")
	}
	linux := build.Default
	linux.GOOS = "linux"
	built, err := linux.MatchFile(path.Join(root, path.Dir(name)), path.Base(name))
	check(t, err)
	tests, err := fs.Glob(repo, path.Join(path.Dir(name), "*_test.go"))
	check(t, err)
	return built && len(tests) > 0
}

// Users search their logs for the messages that the manual lists.
func TestManualQuotesRealMessages(t *testing.T) {
	var sources strings.Builder
	for _, name := range productFiles(t) {
		sources.WriteString(read(t, name))
	}
	rows := regexp.MustCompile("(?m)^\\| `((?:brew|inbox): [^`]+)`").FindAllStringSubmatch(read(t, "docs/fibers.md"), -1)
	if len(rows) == 0 {
		t.Fatal("docs/fibers.md lists no message")
	}
	for _, row := range rows {
		if !strings.Contains(sources.String(), strconv.Quote(row[1])) {
			t.Errorf("docs/fibers.md lists %q, which nothing logs", row[1])
		}
	}
}

// Go compiles an Example that has no output comment, but never runs it.
func TestExamplesAreRun(t *testing.T) {
	for _, name := range slices.DeleteFunc(filesEnding(t, "_test.go"), isTestData) {
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ParseComments)
		check(t, err)
		for _, example := range doc.Examples(file) {
			if example.Output == "" && !example.EmptyOutput {
				t.Errorf("%s: Example%s has no output comment", name, example.Name)
			}
		}
	}
}

func TestManualLinksResolve(t *testing.T) {
	for _, name := range filesEnding(t, ".md") {
		for _, link := range parsePage(read(t, name)).links {
			if !resolves(t, name, link.text) {
				t.Errorf("%s:%d: the link to %s leads nowhere", name, link.line, link.text)
			}
		}
	}
}

func resolves(t *testing.T, from, link string) bool {
	address, err := url.Parse(link)
	if err != nil {
		return false
	}
	if address.IsAbs() {
		return true
	}
	target := from
	if address.Path != "" {
		target = path.Join(path.Dir(from), address.Path)
	}
	if _, err := fs.Stat(repo, target); err != nil {
		return false
	}
	if address.Fragment == "" || path.Ext(target) != ".md" {
		return true
	}
	return slices.Contains(parsePage(read(t, target)).anchors, address.Fragment)
}

package repotest

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// A page is what the tests need to know of a Markdown file.
type page struct {
	goBlocks []excerpt
	links    []excerpt
	anchors  []string
}

type excerpt struct {
	line int
	text string
}

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]:\s+(\S+)`)
	heading     = regexp.MustCompile(`^#+\s+(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func parsePage(markdown string) page {
	var p page
	fenced, isGo := false, false
	for i, line := range strings.Split(unindent(markdown), "\n") {
		language, isFence := strings.CutPrefix(line, "```")
		switch {
		case isFence:
			fenced = !fenced
			isGo = fenced && language == "go"
			if isGo {
				p.goBlocks = append(p.goBlocks, excerpt{line: i + 1})
			}
		case isGo:
			p.goBlocks[len(p.goBlocks)-1].text += line + "\n"
		case !fenced:
			p.addProse(i+1, line)
		}
	}
	return p
}

func (p *page) addProse(number int, line string) {
	if match := heading.FindStringSubmatch(line); match != nil {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
	}
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
		p.links = append(p.links, excerpt{number, match[1] + match[2]})
	}
}

// unindent removes the space around each line.
func unindent(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, "\n")
}

func TestParsePage(t *testing.T) {
	got := parsePage(strings.Join([]string{
		"## Go's `defer`, and more",
		"See [`one`](a.md#b) and ![two](c.png \"title\"), not `New[T](n)`.",
		"  ```go",
		"  \tNew[int](1)",
		"  ```",
		"```sh",
		"# [no](heading)",
		"```",
		"[three]: d.md",
	}, "\n"))
	want := page{
		goBlocks: []excerpt{{3, "New[int](1)\n"}},
		links:    []excerpt{{2, "a.md#b"}, {2, "c.png"}, {9, "d.md"}},
		anchors:  []string{"gos-defer-and-more"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

package observe

// This file searches a tree. It runs before the tree is folded, since only then is it
// known which facts and which children belong to which name.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/phrase"
)

// Every term is looked for in every fiber, so a filter must be small.
const (
	maxFilterBytes = 2000
	maxTerms       = 20
)

// A Match says how well a fiber matches a filter. Each kind is folded apart.
type Match uint8

// The kinds of match.
const (
	NoMatch Match = iota
	TextMatch
	NameMatch // it matches, and one of the terms is its whole name
)

// A Filter finds the fibers that match all of its terms, in either case.
type Filter struct {
	terms []term

	// Lower-case copies of long texts, which many fibers share.
	sites  map[*frames.Site]string
	causes map[string]string
}

// A term is a word, or a phrase in quotes, with an optional prefix.
type term struct{ prefix, text string }

var termPattern = regexp.MustCompile(`(?i)(name:|is:)?("(?:[^"\\]|\\.)*"|\S+)`)

// marks are the terms that can follow "is:".
var marks = map[string]func(*Node) bool{
	"blocked":  func(n *Node) bool { return n.State == Blocked || n.State == Holding },
	"canceled": func(n *Node) bool { return n.Canceled },
	"cleaning": func(n *Node) bool { return n.Cleaning },
	"ready":    func(n *Node) bool { return n.State == Runnable || n.State == Unstarted },
}

// Is reports whether the filter "is:" followed by mark would find n.
func (n *Node) Is(mark string) bool { return marks[mark] != nil && marks[mark](n) }

// ParseFilter reads a filter as docs/operations.md describes it.
func ParseFilter(text string) (*Filter, error) {
	found := termPattern.FindAllStringSubmatch(text, maxTerms+1)
	if len(text) > maxFilterBytes || len(found) > maxTerms {
		return nil, fmt.Errorf("the filter is too long; use at most %d words and %d bytes", maxTerms, maxFilterBytes)
	}
	f := &Filter{sites: map[*frames.Site]string{}, causes: map[string]string{}}
	for _, parts := range found {
		text := parts[2]
		if strings.HasPrefix(text, `"`) {
			unquoted, err := strconv.Unquote(text)
			if err != nil {
				unquoted = strings.Trim(text, `"`) // it may be half typed
			}
			text = unquoted
		}
		f.terms = append(f.terms, term{strings.ToLower(parts[1]), strings.ToLower(text)})
	}
	return f, nil
}

// IsEmpty reports whether f has no terms, and so would leave a tree as it is.
func (f *Filter) IsEmpty() bool { return len(f.terms) == 0 }

// Apply marks the fibers that match, and counts them. It prunes the tree down to
// those fibers, their ancestors and their descendants.
func (f *Filter) Apply(roots []*Node) (kept []*Node, matches int) {
	if f.IsEmpty() {
		return roots, 0
	}
	var prune func(nodes []*Node, underMatch bool) []*Node
	prune = func(nodes []*Node, underMatch bool) []*Node {
		return slices.DeleteFunc(nodes, func(n *Node) bool {
			if n.Match = f.match(n); n.Match != NoMatch {
				matches += n.Count
			}
			wanted := underMatch || n.Match != NoMatch
			n.Children = prune(n.Children, wanted)
			return !wanted && len(n.Children) == 0
		})
	}
	kept = prune(roots, false)
	return kept, matches
}

func (f *Filter) match(n *Node) Match {
	match := TextMatch
	name := strings.ToLower(n.Name)
	texts := f.textsOf(n)
	for _, t := range f.terms {
		contains := func(text string) bool { return strings.Contains(text, t.text) }
		switch {
		case t.prefix == "is:":
			if !n.Is(t.text) {
				return NoMatch
			}
		case t.text == name:
			match = NameMatch
		case t.prefix == "name:", !contains(name) && !slices.ContainsFunc(texts, contains):
			return NoMatch
		}
	}
	return match
}

// textsOf returns all that the page says of n apart from its name, in lower case.
func (f *Filter) textsOf(n *Node) []string {
	texts := append(n.Tags(), n.State, strings.ToLower(n.Wait), f.siteText(n.Site))
	for _, site := range n.OffWorker {
		texts = append(texts, f.siteText(site), strings.ToLower(site.Call))
	}
	if n.HeldBy != "" {
		texts = append(texts, "held by "+strings.ToLower(n.HeldBy))
	}
	if n.Cleaning {
		texts = append(texts, "cleaning up")
	}
	if n.Canceled {
		if f.causes[n.Cause] == "" {
			f.causes[n.Cause] = "canceled: " + strings.ToLower(n.Cause)
		}
		texts = append(texts, f.causes[n.Cause])
	}
	return texts
}

func (f *Filter) siteText(site *frames.Site) string {
	if f.sites[site] == "" {
		var text strings.Builder
		fmt.Fprintln(&text, phrase.Position(site.File, site.Line))
		for _, frame := range site.Stack {
			fmt.Fprintf(&text, "%s %s:%d\n", frame.Func, frame.File, frame.Line)
		}
		f.sites[site] = strings.ToLower(text.String())
	}
	return f.sites[site]
}

// Tags returns the labels that say where n stands in the tree.
func (n *Node) Tags() (tags []string) {
	if n.Root {
		tags = append(tags, phrase.Workers(n.Workers))
	}
	if n.Deeper {
		tags = append(tags, "at any depth")
	}
	if n.Daemon {
		tags = append(tags, "daemon")
	}
	return tags
}

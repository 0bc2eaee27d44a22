package brew

import (
	"fmt"
	"io"
	"strings"

	"github.com/brew/brew/internal/phrase"
)

// Dump writes a [Snapshot] as text, and returns the writer's error. The text begins
// with any fiber that holds its worker, and that fiber's stack. The tree follows, with
// one line for each entry.
func Dump(w io.Writer) error {
	_, err := io.WriteString(w, Snapshot().String())
	return err
}

// String returns the text that [Dump] writes. The text is meant for people, and its
// layout may change.
func (t *Tree) String() string {
	var text strings.Builder
	fibers := 0
	for _, info := range t.All() {
		fibers += info.Count
	}
	fmt.Fprintf(&text, "%s on %s\n", phrase.Count(fibers, "fiber"), phrase.Count(len(t.Workers), "worker"))
	for _, info := range t.All() {
		if info.State == FiberHolding {
			writeHolder(&text, info)
		}
	}
	for _, root := range t.Roots {
		text.WriteString("\n")
		writeBranch(&text, root, "", "")
	}
	return text.String()
}

func writeHolder(text *strings.Builder, holder *FiberInfo) {
	fmt.Fprintf(text, "\nHELD: %s, by %s\n", phrase.Workers(holder.Workers), holder.title())
	for _, frame := range holder.Stack {
		fmt.Fprintf(text, "    %s\n        %s:%d\n", frame.Func, frame.File, frame.Line)
	}
}

// writeBranch writes the line of info after lead, and those below it after indent.
func writeBranch(text *strings.Builder, info *FiberInfo, lead, indent string) {
	text.WriteString(lead + info.line() + "\n")
	for i, child := range info.Children {
		if i < len(info.Children)-1 {
			writeBranch(text, child, indent+"├─ ", indent+"│  ")
		} else {
			writeBranch(text, child, indent+"└─ ", indent+"   ")
		}
	}
}

func (info *FiberInfo) title() string {
	title := phrase.Line(info.Name)
	if info.Count > 1 {
		title = phrase.Number(info.Count) + " × " + title
	}
	if others := len(info.OtherNames); others > 0 {
		title += " and " + phrase.Count(others, "other name")
	}
	return title
}

func (info *FiberInfo) line() string {
	line := info.title() + ": " + string(info.State)
	if info.Wait != "" {
		line += " in " + info.Wait
	}
	if info.HeldBy != "" {
		line += " (held by " + phrase.Line(info.HeldBy) + ")"
	}
	if info.File != "" {
		line += " at " + phrase.Position(info.File, info.Line)
	}
	if info.Via != nil {
		line += " via " + phrase.Position(info.Via.File, info.Via.Line)
	}
	var places []string
	for _, place := range info.OffWorker {
		if text := phrase.Place(place.Call, place.File, place.Line, len(place.Stack) > 0); text != "" {
			places = append(places, text)
		}
	}
	if len(places) > 0 {
		line += " (its function " + strings.Join(places, ", or ") + ")"
	}
	tag := func(applies bool, text string) {
		if applies {
			line += " [" + text + "]"
		}
	}
	tag(info.Root, phrase.Workers(info.Workers))
	tag(info.Deeper, "at any depth")
	tag(info.Daemon, "daemon")
	tag(info.Cleaning, "cleaning up")
	tag(info.Canceled, "canceled: "+phrase.Line(info.Cause))
	return line
}

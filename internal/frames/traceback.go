package frames

// This file parses the text of runtime.Stack, which tells what runtime.Callers
// does not: the arguments of calls, and the state of other goroutines.

import (
	"bytes"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

// Bubble names the testing/synctest bubble of the calling goroutine. It is empty
// outside one.
func Bubble() string { return BubbleAt(time.Now()) }

// BubbleAt is [Bubble] for a caller that has just read the clock.
func BubbleAt(now time.Time) string {
	if now != now.Round(0) { // a bubble's clock has no monotonic reading
		return ""
	}
	var buffer [128]byte
	header, _, _ := bytes.Cut(buffer[:runtime.Stack(buffer[:], false)], []byte("]"))
	_, bubble, _ := bytes.Cut(header, []byte("synctest bubble "))
	id, _, _ := bytes.Cut(bubble, []byte(" "))
	return string(id)
}

// Lineage returns the numbers of the calling goroutine and of the one that started it.
// The second is 0 for the main goroutine.
func Lineage() (goroutine, creator uint64) {
	text := string(debug.Stack())
	_, creation, _ := strings.Cut(text, "\ncreated by ")
	return numberAfter(text, "goroutine "), numberAfter(creation, " in goroutine ")
}

// OwnCarrier returns the address of the carrier that the calling goroutine is, or 0.
func OwnCarrier() uintptr { return uintptr(numberAfter(string(debug.Stack()), "\n"+carrierMain+"(")) }

// numberAfter returns the number that follows the first prefix in text, or 0.
func numberAfter(text, prefix string) uint64 {
	_, rest, _ := strings.Cut(text, prefix)
	number, _ := strconv.ParseUint(rest[:max(0, strings.IndexAny(rest, " ,)\n"))], 0, 64)
	return number
}

// A Goroutine is one that [InBubble] has found.
type Goroutine struct {
	State   string // such as "chan send"
	Durable bool   // it is blocked in a way that lets the bubble's clock move
	Call    string // the function that is called at Site, such as "net.(*TCPListener).Accept"
	Site    string // the application's innermost file and line, if any
	Creator string // the file and line that started it, if known
}

var (
	goroutineHeader = regexp.MustCompile(`^goroutine \d+.* \[(.*?), (?:.*, )?synctest bubble (\d+)\b`)
	tracebackFrame  = regexp.MustCompile(`(?m)^(created by )?(\S+?)(?:\([^()]*\)| in goroutine \d+)?\n\t(.*)(:\d+)`)
	traceback       = regexp.MustCompile(`\n\ngoroutine \d+ .*:\n(?:.+\n\t.+\n|\.\.\..*\n)+`)
)

// InBubble returns the goroutines of a testing/synctest bubble.
func InBubble(bubble string) (found []Goroutine) {
	dump := make([]byte, 1<<16)
	n := runtime.Stack(dump, true)
	for n == len(dump) {
		dump = make([]byte, 4*n)
		n = runtime.Stack(dump, true)
	}
	for text := range strings.SplitSeq(string(dump[:n]), "\n\n") {
		if header := goroutineHeader.FindStringSubmatch(text); header != nil && header[2] == bubble {
			found = append(found, parseGoroutine(header[1], text))
		}
	}
	return found
}

func parseGoroutine(state, text string) Goroutine {
	var g Goroutine
	g.State, g.Durable = strings.CutSuffix(state, " (durable)")
	for _, match := range tracebackFrame.FindAllStringSubmatch(text, -1) {
		created, function, file, line := match[1] != "", match[2], match[3], match[4]
		switch {
		case created:
			g.Creator = file + line
		case g.Site != "":
		case isApplication(runtime.Frame{Function: function, File: file}):
			g.Site = file + line
		default:
			g.Call = function
		}
	}
	return g
}

// WithoutTracebacks removes the stacks of goroutines from a text.
func WithoutTracebacks(text string) string { return traceback.ReplaceAllString(text, "") }

// Package phrase puts numbers, times and positions into words, for dumps and reports.
package phrase

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Number returns n with its thousands set apart.
func Number[N int | uint64](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count returns n with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Workers names a few workers, or counts many.
func Workers(ids []uint64) string {
	const few = 4
	switch {
	case len(ids) == 1:
		return fmt.Sprint("worker ", ids[0])
	case len(ids) > few:
		return Count(len(ids), "worker")
	}
	numbers := make([]string, len(ids))
	for i, id := range ids {
		numbers[i] = strconv.FormatUint(id, 10)
	}
	return "workers " + strings.Join(numbers, ", ")
}

// Position returns a line with the name of its file and of that file's
// directory, or nothing if there is no file.
func Position(file string, line int) string {
	if file == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", path.Join(path.Base(path.Dir(file)), path.Base(file)), line)
}

// Place completes "its function …" for a function that has been seen at a line, or else
// is only known to begin there. It returns nothing if there is no file.
func Place(call, file string, line int, seen bool) string {
	switch position := Position(file, line); {
	case file == "":
		return ""
	case !seen:
		return "begins at " + position
	case call == "":
		return "is at " + position
	default:
		return "is in " + call + " at " + position
	}
}

// Duration formats d as in prose: "9 ms".
func Duration(d time.Duration) string {
	text := d.String()
	unit := strings.TrimLeft(text, "-.0123456789")
	if strings.ContainsAny(unit, "0123456789") {
		return text
	}
	return strings.TrimSuffix(text, unit) + " " + unit
}

// Ordinal returns "1st" for 1.
func Ordinal(n int) string {
	suffix := "th"
	if last := n % 10; n/10%10 != 1 && last >= 1 && last <= 3 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}

// Clip cuts a text to a number of characters, and marks the cut with an ellipsis.
func Clip(limit int, text string) string {
	for offset := range text {
		if limit == 0 {
			return text[:offset] + "…"
		}
		limit--
	}
	return text
}

// Line makes a user's text fit on one line of a terminal. It cuts a long text, and
// quotes one that could pass for several lines or for commands to the terminal.
func Line(text string) string {
	text = Clip(200, text)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

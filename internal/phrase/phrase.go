// Package phrase words the parts that the text dump and the debug page share.
package phrase

import (
	"fmt"
	"path"
	"strconv"
	"strings"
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

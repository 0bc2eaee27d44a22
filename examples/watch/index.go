package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An index is what a directory held when it was last looked at.
type index struct {
	dir    string
	stamps map[string]stamp
}

type stamp struct{ size, modified int64 }

// A batch is what one look at the directory found.
type batch struct {
	rescanned bool
	changes   []string
}

func (b batch) String() string {
	lines := b.changes
	if b.rescanned {
		lines = append([]string{"scanned the whole directory"}, lines...)
	}
	return strings.Join(append(lines, ""), "\n")
}

// update looks at the named files again, or with rescan at all of them.
func (x *index) update(touched map[string]bool, rescan bool) (batch, error) {
	b := batch{rescanned: rescan}
	names := slices.Collect(maps.Keys(touched))
	if rescan {
		entries, err := os.ReadDir(x.dir)
		if err != nil && !isGone(err) {
			return b, err
		}
		names = slices.Collect(maps.Keys(x.stamps))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		change, err := x.look(name)
		if err != nil {
			return b, err
		}
		if change != "" {
			b.changes = append(b.changes, fmt.Sprintf("%s %q", change, name))
		}
	}
	return b, nil
}

// look says how a file differs from the index, if at all, and notes that.
func (x *index) look(name string) (change string, err error) {
	before, known := x.stamps[name]
	info, err := os.Lstat(filepath.Join(x.dir, name))
	switch {
	case isGone(err) && known:
		delete(x.stamps, name)
		return "removed", nil
	case isGone(err):
		return "", nil
	case err != nil:
		return "", err
	}
	x.stamps[name] = stamp{info.Size(), info.ModTime().UnixNano()}
	switch {
	case !known:
		return "added", nil
	case x.stamps[name] != before:
		return "changed", nil
	}
	return "", nil
}

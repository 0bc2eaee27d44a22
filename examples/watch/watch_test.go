package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A session is a watch of a real directory, which stands still after each batch
// until the test asks for the next.
type session struct {
	t       *testing.T
	f       *brew.Fiber
	dir     string
	names   *inbox.Inbox[string]
	batches *brew.Chan[batch]
	resume  *brew.Chan[struct{}]
}

// watching runs test beside a watch of a directory that holds the file "old".
func watching(t *testing.T, test func(s *session)) error {
	return brew.Run(t.Context(), func(f *brew.Fiber) error {
		names := inbox.New[string](capacity, inbox.DropOldest)
		dir := filepath.Join(t.TempDir(), "parent", "watched")
		check(t, os.MkdirAll(dir, 0o700))
		s := &session{t, f, dir, names, brew.NewChan[batch](0), brew.NewChan[struct{}](0)}
		s.write("old", "")
		return f.Timeout(30*time.Second, func() error {
			f.Go(func(f *brew.Fiber) error {
				return watch(f, s.dir, names, func(f *brew.Fiber, b batch) {
					s.batches.Send(f, b)
					s.resume.Recv(f)
				})
			}, brew.Daemon())
			if first, _ := s.batches.Recv(f); first.String() != "scanned the whole directory\nadded \"old\"\n" {
				t.Errorf("the first batch is %q", first)
			}
			test(s)
			return nil
		})
	})
}

func (s *session) write(name, text string) {
	check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// want takes batches until they hold as many changes as it is given, and reports
// whether any was a rescan.
func (s *session) want(want ...string) (rescanned bool) {
	var got []string
	for len(got) < len(want) {
		s.resume.Send(s.f, struct{}{})
		b, _ := s.batches.Recv(s.f)
		got = append(got, b.changes...)
		rescanned = rescanned || b.rescanned
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
	return rescanned
}

func TestReportsChanges(t *testing.T) {
	check(t, watching(t, func(s *session) {
		s.write("new", "one")
		s.write("new", "one, two")
		s.write("old", "more")
		rescanned := s.want(`added "new"`, `changed "old"`)
		check(t, os.Rename(filepath.Join(s.dir, "old"), filepath.Join(s.dir, "older")))
		if s.want(`added "older"`, `removed "old"`) || rescanned {
			t.Error("it scanned everything though nothing was dropped")
		}
	}))
}

func TestRescansAfterDrops(t *testing.T) {
	check(t, watching(t, func(s *session) {
		check(t, os.Remove(filepath.Join(s.dir, "old")))
		var want []string
		for i := range 4 * capacity {
			name := fmt.Sprintf("%04d", i)
			s.write(name, "")
			want = append(want, fmt.Sprintf("added %q", name))
		}
		for s.names.Dropped() == 0 {
			s.f.Sleep(time.Millisecond)
		}
		if !s.want(append(want, `removed "old"`)...) {
			t.Error("it did not scan again")
		}
	}))
}

func TestGoesOnInADirectoryMadeAgain(t *testing.T) {
	remove := func(s *session) { check(s.t, os.RemoveAll(s.dir)) }
	move := func(s *session) { check(s.t, os.Rename(s.dir, s.dir+".old")) }
	for name, takeAway := range map[string]func(*session){
		"removed": remove,
		"moved":   move,
		"moved and removed": func(s *session) {
			move(s)
			check(s.t, os.RemoveAll(s.dir+".old"))
		},
		// Linux tells of the removal only once nobody has the directory open, as a shell in it has.
		"removed while open": func(s *session) {
			open, err := os.Open(s.dir)
			check(s.t, err)
			s.t.Cleanup(func() { open.Close() })
			remove(s)
		},
		"parent moved": func(s *session) { check(s.t, os.Rename(filepath.Dir(s.dir), filepath.Dir(s.dir)+".old")) },
	} {
		for _, when := range []string{"at once", "later"} {
			t.Run(name+", made again "+when, func(t *testing.T) {
				t.Parallel()
				check(t, watching(t, func(s *session) {
					takeAway(s)
					want := []string{`added "first"`, `removed "old"`}
					if when == "later" {
						s.want(want[1])
						want = want[:1]
					}
					check(t, os.MkdirAll(s.dir, 0o700))
					s.write("first", "")
					s.want(want...)

					s.write("second", "")
					s.want(`added "second"`)
				}))
			})
		}
	}
}

func TestRefusesWhatIsNoDirectory(t *testing.T) {
	for path, want := range map[string]error{"missing": fs.ErrNotExist, "main.go": syscall.ENOTDIR} {
		err := brew.Run(t.Context(), func(f *brew.Fiber) error {
			return watch(f, path, inbox.New[string](capacity, inbox.DropOldest), func(*brew.Fiber, batch) { t.Fatal("watching", path) })
		})
		if !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", path, err, want)
		}
	}
}

func TestBurstEnds(t *testing.T) {
	const gap = 70 * time.Millisecond
	for events, want := range map[int]time.Duration{1: quiet, 3: 2*gap + quiet, 100: maxDelay} {
		synctest.Test(t, func(t *testing.T) {
			check(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
				names := inbox.New[string](capacity, inbox.DropOldest)
				f.Go(func(f *brew.Fiber) error {
					for range events {
						names.Post("same")
						f.Sleep(gap)
					}
					return nil
				})
				start := time.Now()
				if touched := nextBurst(f, names); len(touched) != 1 || time.Since(start) != want {
					t.Errorf("%d events gave %v after %v, want one name after %v", events, touched, time.Since(start), want)
				}
				return nil
			}))
		})
	}
}

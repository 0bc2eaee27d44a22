//go:build tagged

// These tests fail on purpose, in a package that is a command and needs a build tag.
package main

import (
	"errors"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

func TestLate(t *testing.T) {
	t.Run(`it's "$(odd)"`, func(t *testing.T) {
		t.Chdir(t.TempDir())
		brewtest.Explore(t, func(f *brew.Fiber) error {
			if testing.Short() {
				f.Yield()
			}
			began := time.Now()
			if f.Sleep(time.Second); time.Since(began) > time.Second {
				return errors.New("too late")
			}
			return nil
		})
	})
}

package brew_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brew/brew"
)

// hedge calls primary, and backup too once that has failed or taken delay.
func hedge[T any](f *brew.Fiber, delay time.Duration, primary, backup func(*brew.Fiber) (T, error)) (T, error) {
	var failed brew.Gate
	first := func(f *brew.Fiber) (T, error) {
		v, err := primary(f)
		if err != nil {
			failed.Open()
		}
		return v, err
	}
	second := func(f *brew.Fiber) (T, error) {
		f.Select(brew.After(delay).Into(nil), failed.Opened().Into(nil))
		return backup(f)
	}
	return brew.Race(f, first, second)
}

// A hedged request asks a second replica when the first is slow or fails.
func Example_hedgedRequest() {
	healthy := func(*brew.Fiber) (string, error) { return "primary", nil }
	broken := func(*brew.Fiber) (string, error) { return "", errors.New("refused") }
	slow := func(f *brew.Fiber) (string, error) {
		defer fmt.Println("slow primary stopped")
		f.Sleep(time.Hour)
		return "primary", nil
	}
	backup := func(*brew.Fiber) (string, error) {
		fmt.Println("backup asked")
		return "backup", nil
	}

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(hedge(f, time.Hour, healthy, backup))
		fmt.Println(hedge(f, time.Hour, broken, backup))
		fmt.Println(hedge(f, time.Millisecond, slow, backup))
		return nil
	})
	// Output:
	// primary <nil>
	// backup asked
	// backup <nil>
	// backup asked
	// slow primary stopped
	// backup <nil>
}

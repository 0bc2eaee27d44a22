package brew_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brew/brew"
)

// A singleFlight shares one load among the fibers that want a key at the same time.
type singleFlight struct {
	owner   *brew.Spawner
	load    func(f *brew.Fiber, key string) (string, error)
	pending map[string]*brew.Future[string]
}

func (s *singleFlight) get(f *brew.Fiber, key string) (string, error) {
	if result, ok := s.pending[key]; ok {
		return result.Wait(f)
	}
	result, resolve := brew.NewFuture[string]()
	_, err := s.owner.Brew(f, func(f *brew.Fiber) error {
		defer delete(s.pending, key)
		defer resolve("", brew.ErrClosed) // counts only if the load is cancelled
		resolve(brew.Contained(f, func() (string, error) { return s.load(f, key) }))
		return nil
	})
	if err != nil {
		return "", err
	}
	s.pending[key] = result // nothing has parked since the look-up
	return result.Wait(f)
}

// Two callers share one load, which goes on when the first of them leaves.
func Example_singleFlight() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		flights := &singleFlight{
			owner:   f.Spawner(),
			pending: map[string]*brew.Future[string]{},
			load: func(f *brew.Fiber, key string) (string, error) {
				fmt.Println("loading", key)
				f.Sleep(time.Millisecond)
				return strings.ToUpper(key), nil
			},
		}
		first := brew.Start(f, brew.BindValue(flights.get, "tea"))
		second := brew.Start(f, brew.BindValue(flights.get, "tea"))
		first.Cancel()

		value, err := second.Join(f)
		fmt.Println("second:", value, err)
		_, err = first.Join(f)
		fmt.Println("first:", err)
		fmt.Println("pending:", len(flights.pending))
		return nil
	})
	// Output:
	// loading tea
	// second: TEA <nil>
	// first: brew: canceled
	// pending: 0
}

package shop

import (
	"fmt"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

func TestLastSeat(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		shop := &Shop{Seats: 1}
		customer := func(f *brew.Fiber, arrival time.Duration) error {
			f.Sleep(arrival)
			shop.Buy(f)
			if shop.Sold > 1 {
				return fmt.Errorf("sold %d of 1 seat", shop.Sold)
			}
			return nil
		}
		f.Go(brew.Bind(customer, 5*time.Millisecond), brew.Named("ann"))
		f.Go(brew.Bind(customer, 15*time.Millisecond), brew.Named("bob"))
		return nil
	})
}

package sim

import (
	"context"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/sched"
)

// If the headcount lost count of brew's own goroutines, searches would be right but
// several times slower. The runtime starts a few of its own, now and then.
func TestHeadcountAccountsForAllButPlainGoroutines(t *testing.T) {
	for _, plain := range []bool{false, true} {
		main := func(f *brew.Fiber) error {
			for _, placed := range []brew.ChildOption{{}, {}, brew.Thread()} {
				f.Brew(func(f *brew.Fiber) error {
					f.Sleep(1)
					return nil
				}, placed)
			}
			if plain {
				go func() {}()
			}
			return f.Cause()
		}
		plan := &Plan{Rules: Rules{MaxSteps: DefaultMaxSteps}, Watchdog: new(Watchdog), Run: func(configure func(*sched.Config)) error {
			return brew.Run(context.Background(), main, configure)
		}}
		uncrowded := 0
		for range 100 {
			if err := Run(t, plan, Follow(nil)).Err; err != nil {
				t.Fatal(err)
			}
			if plan.uncrowded {
				uncrowded++
			}
		}
		if plain && uncrowded > 0 || !plain && uncrowded < 80 {
			t.Errorf("with a plain goroutine: %v; %d runs of 100 were uncrowded", plain, uncrowded)
		}
	}
}

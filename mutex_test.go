package brew_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// adding returns a wait that adds n to the value of m, and gives the sum.
func adding(m *brew.Mutex[int], n int) func(*brew.Fiber) int {
	return func(f *brew.Fiber) (sum int) {
		m.With(f, func(v *int) {
			*v += n
			sum = *v
		})
		return sum
	}
}

func TestAMutexGuardsItsValueAcrossParksAndWorkers(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			m := brew.NewMutex(7)
			testkit.NoError(t, f.Scope(func() error {
				for range 4 {
					f.Go(func(f *brew.Fiber) error {
						for range 250 {
							m.With(f, func(v *int) {
								before := *v
								f.Yield()
								*v = before + 1
							})
						}
						return nil
					}, placed)
				}
				return nil
			}))
			testkit.Equal(t, adding(m, 0)(f), 1007)
		})
	})
}

func TestAZeroMutexIsHandedOnInOrderAndSkipsCancelledWaiters(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var (
				m             brew.Mutex[int]
				first, second *brew.Child[int]
			)
			m.With(f, func(*int) {
				first = testkit.Waiting(f, adding(&m, 1), placed)
				leaver := testkit.Waiting(f, adding(&m, 5000), placed)
				second = testkit.Waiting(f, adding(&m, 10), placed)
				testkit.CancelAndJoin(t, f, leaver)
			})
			testkit.Equal(t, adding(&m, 100)(f), 111) // the releaser goes to the back
			testkit.Joined(t, f, first, 1)
			testkit.Joined(t, f, second, 11)
		})
	})
}

func TestAWaiterThatWasHandedAMutexKeepsItDespiteALaterCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		m := brew.NewMutex(0)
		var waiter *brew.Child[int]
		m.With(f, func(*int) { waiter = testkit.Waiting(f, adding(m, 1)) })
		waiter.Cancel()
		testkit.Joined(t, f, waiter, 1)
		testkit.Equal(t, adding(m, 1)(f), 2)
	})
}

func TestAPanicPoisonsAMutexForWaitersAndNewcomers(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			m := brew.NewMutex(0)
			wantPoisoned := func(f *brew.Fiber) error {
				return testkit.Panics(t, brew.ErrPoisoned, func() { m.With(f, func(*int) { t.Error("got the value") }) })
			}
			testkit.Equal(t, testkit.Recovered(func() {
				m.With(f, func(*int) {
					testkit.Waiting(f, wantPoisoned, placed)
					testkit.Waiting(f, wantPoisoned, placed)
					panic("half done")
				})
			}), any("half done"))
			for range 2 {
				testkit.IsNot(t, wantPoisoned(f), brew.ErrMisuse)
			}
		})
	})
}

func TestAPanicKeepsItsPositionThroughMutexes(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		outer, inner := brew.NewMutex(0), brew.NewMutex(0)
		var want string
		here := func() error {
			_, file, line, _ := runtime.Caller(1)
			want = fmt.Sprint(file, line)
			return ErrA
		}
		err := f.Contained(func() error {
			outer.With(f, func(*int) {
				inner.With(f, func(*int) { panic(here()) })
			})
			return nil
		})
		p := testkit.PanicOf(t, err, ErrA)
		testkit.Equal(t, fmt.Sprint(p.File, p.Line), want)
		testkit.Panics(t, brew.ErrPoisoned, func() { adding(outer, 0)(f) })
		testkit.Panics(t, brew.ErrPoisoned, func() { adding(inner, 0)(f) })
	})
}

func TestAPanicThatDoesNotLeaveWithDoesNotPoison(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		m := brew.NewMutex(0)
		m.With(f, func(*int) { testkit.PanicOf(t, f.Contained(func() error { panic(ErrA) }), ErrA) })
		testkit.Panics(t, ErrB, func() {
			defer adding(m, 1)(f)
			panic(ErrB)
		})
		testkit.Equal(t, adding(m, 1)(f), 2)
	})
}

func TestACancelReleasesAMutexUnpoisonedAndShieldFinishesTheUpdate(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		m := brew.NewMutex(0)
		update := func() error { //nolint:unparam // Timeout and Shield need the error
			m.With(f, func(v *int) {
				*v++
				f.Sleep(time.Minute)
				*v += 10
			})
			return nil
		}
		testkit.Is(t, f.Timeout(time.Second, update), context.DeadlineExceeded)
		testkit.Equal(t, adding(m, 0)(f), 1)
		testkit.NoError(t, f.Timeout(time.Second, func() error { return f.Shield(update) }))
		testkit.Equal(t, adding(m, 0)(f), 12)
	})
}

func TestMutexMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		m := brew.NewMutex(0)
		testkit.Misuse(t, "nil function", func() { m.With(f, nil) })
		lockTwice := func(f *brew.Fiber) bool {
			m.With(f, func(*int) { testkit.Misuse(t, "Mutex.With", func() { adding(m, 1)(f) }) })
			return true
		}
		lockTwice(f)
		var handedOn *brew.Child[bool]
		m.With(f, func(*int) { handedOn = testkit.Waiting(f, lockTwice) })
		testkit.Joined(t, f, handedOn, true)
		testkit.Equal(t, adding(m, 0)(f), 0)
	})
}

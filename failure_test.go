package brew_test

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// quietStarts start a child in each way whose failure does not cancel its scope.
var quietStarts = map[string]func(*brew.Fiber, func(*brew.Fiber) error, ...brew.ChildOption){
	"Brew": (*brew.Fiber).Brew,
	"Start": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.Start(f, valued(fn), opts...)
	},
	"group": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.NewGroup[int](f).Go(valued(fn), opts...)
	},
}

func TestUnseenPanicEscalatesAtScopeExit(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var site position
				raised := testkit.Recovered(func() {
					_ = f.Scope(func() error {
						start(f, func(f *brew.Fiber) error {
							f.Sleep(tick)
							site = nextLine()
							panic("boom")
						}, placed)
						return nil
					})
				})
				p, ok := raised.(*brew.PanicError)
				if !ok {
					t.Fatalf("the scope raised %v", raised)
				}
				site.check(t, testkit.PanicOf(t, p, "boom"))
			})
		})
	}
}

func TestUnseenErrorIsJoinedToTheBodysOwn(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				testkit.Is(t, f.Scope(func() error {
					start(f, stubborn(tick, errA), placed)
					return errB
				}), errA, errB)
			})
		})
	}
}

func TestBodysPanicComesFirstAndSuppressesTheRest(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(stubborn(2*tick, errA), placed)
			f.Brew(func(f *brew.Fiber) error {
				return f.Shield(func() error { return panicAfter(tick, "child")(f) })
			}, placed)
			panic("body")
		})
		p := testkit.PanicOf(t, err, "body")
		testkit.Equal(t, len(p.Suppressed), 2)
		testkit.IsPanic(t, errors.Join(p.Suppressed...), "child")
		testkit.Is(t, errors.Join(p.Suppressed...), errA)
		testkit.Equal(t, strings.Contains(p.Error(), "failure A"), true)
	})
}

func TestChildsPanicOutranksTheBodysError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			return f.Scope(func() error {
				f.Brew(func(f *brew.Fiber) error {
					return f.Shield(func() error { return panicAfter(tick, "boom")(f) })
				}, placed)
				return errA
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{errA})
	})
}

func TestSuppressedFailuresGatherAsAPanicLeavesNestedScopes(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(stubborn(2*tick, errB), placed)
			return f.Scope(func() error {
				return f.Scope(func() error {
					f.Brew(stubborn(tick, errA), placed)
					panic("boom")
				})
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{errA, errB})
	})
}

func TestErrorOutranksCancellation(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, func(f *brew.Fiber) (int, error) {
			f.Brew(stubborn(2*tick, errA), placed)
			return 0, testkit.Forever(f)
		}, placed)
		f.Sleep(tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Equal(t, err, errA)
	})
}

func TestPassingCancelHandsFailuresToTheEnclosingScope(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		passThrough := func(child func(*brew.Fiber) error) error {
			return canceledAfter(f, tick, func() error {
				_ = f.Scope(func() error {
					return f.Scope(func() error {
						f.Brew(child, placed)
						return testkit.Forever(f)
					})
				})
				t.Error("the cancel was stopped")
				return nil
			})
		}
		testkit.Equal(t, passThrough(stubborn(2*tick, errA)), errA)
		testkit.IsPanic(t, f.Contained(func() error {
			return passThrough(func(f *brew.Fiber) error {
				return f.Shield(func() error { return panicAfter(2*tick, "boom")(f) })
			})
		}), "boom")
	})
}

func TestPassingCancelKeepsTheBodysOwnError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, canceledAfter(f, tick, func() error {
			return f.Scope(func() error {
				f.Brew(stubborn(2*tick, nil), placed)
				return errA
			})
		}), errA)
	})
}

func TestScopeForgetsWhatHasEnded(t *testing.T) {
	type ballast [1 << 10]byte
	starts := maps.Clone(quietStarts)
	starts["Go"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) { f.Go(fn, opts...) }
	starts["canceled"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) { f.Go(fn, opts...).Cancel() }
	starts["spawned"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		_, _ = f.Spawner().Brew(f, fn, append(opts, brew.Named("spawned"))...)
	}
	starts["group"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		group := brew.NewGroup[int](f)
		group.Go(valued(fn), opts...)
		group.Next(f)
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var held []weak.Pointer[ballast]
				for range 20 {
					b := new(ballast)
					held = append(held, weak.Make(b))
					start(f, func(f *brew.Fiber) error {
						defer runtime.KeepAlive(b)
						f.Yield()
						return nil
					}, placed)
				}
				testkit.Settle(f)
				runtime.GC()
				held = slices.DeleteFunc(held, func(p weak.Pointer[ballast]) bool { return p.Value() == nil })
				if len(held) > 2 { // a stale pointer or two is no growth
					t.Errorf("%d children of 20 are still held", len(held))
				}
			})
		})
	}
}

func TestPassingCancelDropsACancelErrorThatTheBodyReturned(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Is(t, canceledAfter(f, tick, func() error {
			return f.Scope(func() error {
				f.Brew(stubborn(2*tick, nil), placed)
				<-f.Context().Done()
				return f.Context().Err()
			})
		}), brew.ErrCanceled, errWhy)
	})
}

func TestPanicThatSuppressesIsNotMistakenForOneRecoveredEarlier(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			return f.Scope(func() error {
				f.Defer(func() {
					testkit.Recovered(func() { _ = f.Scope(func() error { panic("recovered") }) })
				})
				f.Brew(stubborn(tick, errA), placed)
				panic("boom")
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{errA})
	})
}

func TestPanicSurvivesAnotherThatAGoDeferDealsWithOnItsWay(t *testing.T) {
	handlers := map[string]func(f *brew.Fiber, explode func() error){
		"Contained": func(f *brew.Fiber, explode func() error) { _ = f.Contained(explode) },
		"recover":   func(f *brew.Fiber, explode func() error) { testkit.Recovered(func() { _ = f.Scope(explode) }) },
	}
	for name, handle := range handlers {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var site position
				err := f.Contained(func() error {
					defer handle(f, func() error { panic("dealt with") })
					return f.Scope(func() error {
						site = nextLine()
						panic("boom")
					})
				})
				site.check(t, testkit.PanicOf(t, err, "boom"))
			})
		})
	}
}

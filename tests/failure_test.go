package tests

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// quietStarts start a child in each way whose failure does not cancel its scope.
var quietStarts = map[string]func(*brew.Fiber, func(*brew.Fiber) error, ...brew.ChildOption){
	"Brew": (*brew.Fiber).Brew,
	"Start": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.Start(f, Valued(fn), opts...)
	},
	"group": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.NewGroup[int](f).Go(Valued(fn), opts...)
	},
}

func TestUnseenPanicEscalatesAtScopeExit(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var site Position
				raised := testkit.Recovered(func() {
					_ = f.Scope(func() error {
						start(f, func(f *brew.Fiber) error {
							f.Sleep(Tick)
							site = NextLine()
							panic("boom")
						}, placed)
						return nil
					})
				})
				p, ok := raised.(*brew.PanicError)
				if !ok {
					t.Fatalf("the scope raised %v", raised)
				}
				site.Check(t, testkit.PanicOf(t, p, "boom"))
			})
		})
	}
}

func TestUnseenErrorIsJoinedToTheBodysOwn(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				testkit.Is(t, f.Scope(func() error {
					start(f, Stubborn(Tick, ErrA), placed)
					return ErrB
				}), ErrA, ErrB)
			})
		})
	}
}

func TestBodysPanicComesFirstAndSuppressesTheRest(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(Stubborn(2*Tick, ErrA), placed)
			f.Brew(func(f *brew.Fiber) error {
				return f.Shield(func() error { return PanicAfter(Tick, "child")(f) })
			}, placed)
			panic("body")
		})
		p := testkit.PanicOf(t, err, "body")
		testkit.Equal(t, len(p.Suppressed), 2)
		testkit.IsPanic(t, errors.Join(p.Suppressed...), "child")
		testkit.Is(t, errors.Join(p.Suppressed...), ErrA)
		testkit.Equal(t, strings.Contains(p.Error(), "failure A"), true)
	})
}

func TestChildsPanicOutranksTheBodysError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			return f.Scope(func() error {
				f.Brew(func(f *brew.Fiber) error {
					return f.Shield(func() error { return PanicAfter(Tick, "boom")(f) })
				}, placed)
				return ErrA
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{ErrA})
	})
}

func TestSuppressedFailuresGatherAsAPanicLeavesNestedScopes(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(Stubborn(2*Tick, ErrB), placed)
			return f.Scope(func() error {
				return f.Scope(func() error {
					f.Brew(Stubborn(Tick, ErrA), placed)
					panic("boom")
				})
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{ErrA, ErrB})
	})
}

func TestErrorOutranksCancellation(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, func(f *brew.Fiber) (int, error) {
			f.Brew(Stubborn(2*Tick, ErrA), placed)
			return 0, testkit.Forever(f)
		}, placed)
		f.Sleep(Tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Equal(t, err, ErrA)
	})
}

func TestPassingCancelHandsFailuresToTheEnclosingScope(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		passThrough := func(child func(*brew.Fiber) error) error {
			return CanceledAfter(f, Tick, func() error {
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
		testkit.Equal(t, passThrough(Stubborn(2*Tick, ErrA)), ErrA)
		testkit.IsPanic(t, f.Contained(func() error {
			return passThrough(func(f *brew.Fiber) error {
				return f.Shield(func() error { return PanicAfter(2*Tick, "boom")(f) })
			})
		}), "boom")
	})
}

func TestPassingCancelKeepsTheBodysOwnError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, CanceledAfter(f, Tick, func() error {
			return f.Scope(func() error {
				f.Brew(Stubborn(2*Tick, nil), placed)
				return ErrA
			})
		}), ErrA)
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
		group.Go(Valued(fn), opts...)
		group.Next(f)
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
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
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Is(t, CanceledAfter(f, Tick, func() error {
			return f.Scope(func() error {
				f.Brew(Stubborn(2*Tick, nil), placed)
				<-f.Context().Done()
				return f.Context().Err()
			})
		}), brew.ErrCanceled, ErrWhy)
	})
}

func TestPanicThatSuppressesIsNotMistakenForOneRecoveredEarlier(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			return f.Scope(func() error {
				f.Defer(func() {
					testkit.Recovered(func() { _ = f.Scope(func() error { panic("recovered") }) })
				})
				f.Brew(Stubborn(Tick, ErrA), placed)
				panic("boom")
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{ErrA})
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
				var site Position
				err := f.Contained(func() error {
					defer handle(f, func() error { panic("dealt with") })
					return f.Scope(func() error {
						site = NextLine()
						panic("boom")
					})
				})
				site.Check(t, testkit.PanicOf(t, err, "boom"))
			})
		})
	}
}

package tests

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestPanicUnwindsOnlyItsOwnFiber(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		f.Brew(Traced(&trace, "sibling", 2*Tick), placed)
		_, err := brew.Start(f, func(f *brew.Fiber) (int, error) {
			f.Defer(trace.Step("Defer"))
			defer trace.Add("defer")
			return 0, PanicAfter(Tick, "boom")(f)
		}, placed).Join(f)
		testkit.IsPanic(t, err, "boom")
		f.Sleep(2 * Tick)
		trace.Want(t, "defer", "Defer", "sibling done")
	})
}

func TestPanicErrorNamesTheStatementThatPanicked(t *testing.T) {
	var (
		nilMap     map[int]int
		nilPointer *Position
		nothing    any
		zero       int
		site       Position
	)
	statements := map[string]func(*brew.Fiber){
		"panic": func(*brew.Fiber) {
			site = NextLine()
			panic("boom")
		},
		"nil panic": func(*brew.Fiber) {
			site = NextLine()
			panic(nothing)
		},
		"nil map": func(*brew.Fiber) {
			site = NextLine()
			nilMap[0] = 1
		},
		"nil pointer": func(*brew.Fiber) {
			site = NextLine()
			nilPointer.Line = 1
		},
		"index": func(*brew.Fiber) {
			site = NextLine()
			_ = []int{}[zero]
		},
		"division": func(*brew.Fiber) {
			site = NextLine()
			_ = 1 / zero
		},
		"assertion": func(*brew.Fiber) {
			site = NextLine()
			_ = nothing.(int)
		},
		"misuse": func(f *brew.Fiber) {
			site = NextLine()
			f.Defer(nil)
		},
		"uncomparable value": func(*brew.Fiber) {
			site = NextLine()
			panic([]int{1})
		},
		"NaN": func(*brew.Fiber) {
			site = NextLine()
			panic(math.NaN())
		},
	}
	for name, statement := range statements {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				body := func(f *brew.Fiber) error {
					f.Sleep(Tick) // so that the Join is waiting
					return f.Scope(func() error {
						return f.Timeout(Tick, func() error {
							brew.NewMutex(0).With(f, func(*int) { AtDepth(100, func() { statement(f) }) })
							return nil
						})
					})
				}
				_, joined := brew.Start(f, Valued(body), placed).Join(f)
				for _, err := range []error{joined, f.Contained(func() error { return body(f) })} {
					p, ok := errors.AsType[*brew.PanicError](err)
					if !ok {
						t.Fatalf("got %v, want a panic", err)
					}
					site.Check(t, p)
				}
			})
		})
	}
}

func TestPanicErrorUnwrapsToAValueThatIsAnError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, f.Contained(func() error { panic(ErrA) }), ErrA)
		testkit.NoError(t, errors.Unwrap(f.Contained(func() error { panic("boom") })))
	})
}

func TestPanicWithACancelErrorIsStillAPanic(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Go(func(f *brew.Fiber) error {
				return f.Shield(func() error { return PanicAfter(Tick, brew.ErrCanceled)(f) })
			}, placed).Cancel()
			return nil
		})
		testkit.IsPanic(t, err, brew.ErrCanceled)
	})
}

func TestCanceledChildThatReturnsAContainedPanicIsNotSilent(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Scope(func() error {
			f.Go(func(f *brew.Fiber) error {
				return f.Shield(func() error {
					return f.Contained(func() error { return PanicAfter(Tick, context.Canceled)(f) })
				})
			}, placed).Cancel()
			return nil
		})
		testkit.IsPanic(t, err, context.Canceled)
	})
}

func TestRecoverSeesTheOriginalValueThroughScopes(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		raised := testkit.Recovered(func() {
			_ = f.Scope(func() error {
				return f.Shield(func() error { panic("boom") })
			})
		})
		testkit.Equal(t, raised, "boom")

		var site Position
		err := f.Contained(func() error {
			site = NextLine()
			panic("boom") // the same value, but another panic
		})
		site.Check(t, testkit.PanicOf(t, err, "boom"))
	})
}

func TestRunPanicsWithThePanicOfTheRoot(t *testing.T) {
	var log testkit.Log
	var site Position
	panicked, _ := RunAlone(&log, func(*brew.Fiber) error {
		site = NextLine()
		panic("boom")
	})
	site.Check(t, testkit.PanicOf(t, panicked, "boom"))
	log.Want(t)
}

func TestContainedReturnsAPanicWithNoNewFiber(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		f.Brew(Noting(&trace, "sibling"))
		v, err := brew.Contained(f, func() (int, error) {
			f.Defer(trace.Step("cleanup"))
			panic("boom")
		})
		testkit.Equal(t, v, 0)
		testkit.IsPanic(t, err, "boom")
		trace.Want(t, "cleanup")

		v, err = brew.Contained(f, func() (int, error) { return 7, ErrA })
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, ErrA)
	})
}

func TestInnermostContainedAnswers(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.NoError(t, f.Contained(func() error {
			testkit.IsPanic(t, f.Contained(func() error { panic("own") }), "own")
			testkit.IsPanic(t, f.Contained(func() error {
				f.Brew(PanicAfter(Tick, "escalated"), placed)
				return nil
			}), "escalated")
			return nil
		}))
	})
}

func TestContainedLogsAPanicWhileACancelIsPassing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		sources := []func(){
			func() {
				f.Brew(func(f *brew.Fiber) error {
					return f.Shield(func() error { return PanicAfter(2*Tick, "boom")(f) })
				}, placed)
				_ = testkit.Forever(f)
			},
			func() {
				defer panic("boom")
				_ = testkit.Forever(f)
			},
		}
		for _, explode := range sources {
			err := CanceledAfter(f, Tick, func() error {
				_ = f.Contained(func() error {
					explode()
					return nil
				})
				t.Error("Contained stopped the cancel")
				return nil
			})
			testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
			log.Want(t, "boom")
		}
	})
}

func TestContainedHandsOnAnErrorWhileACancelIsPassing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, CanceledAfter(f, Tick, func() error {
			return f.Contained(func() error {
				f.Brew(Stubborn(2*Tick, ErrA), placed)
				return testkit.Forever(f)
			})
		}), ErrA)
	})
}

func TestCleanupThatPanicsWhileUnwindingIsFatal(t *testing.T) {
	firsts := map[string]func(*brew.Fiber) error{
		"first panic":  PanicAfter(Tick, "first panic"),
		ErrWhy.Error(): AbruptExits["cancel"],
	}
	for first, leave := range firsts {
		t.Run(first, func(t *testing.T) {
			testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
				synctest.Test(t, func(t *testing.T) {
					var log testkit.Log
					var trace testkit.Trace
					panicked, _ := RunAlone(&log, func(f *brew.Fiber) error {
						f.Brew(Traced(&trace, "bystander", time.Hour), placed)
						brew.Start(f, func(f *brew.Fiber) (int, error) {
							f.Defer(func() { f.Sleep(Tick) })
							_ = f.Contained(func() error {
								return f.Contained(func() error {
									f.Defer(func() { panic("second panic") })
									return leave(f)
								})
							})
							t.Error("Contained caught a double panic")
							return 0, nil
						}, placed)
						return testkit.Forever(f)
					})
					testkit.Is(t, panicked, brew.ErrDoublePanic)
					for _, want := range []string{first, "second panic"} {
						testkit.Equal(t, strings.Contains(fmt.Sprint(panicked), want), true)
					}
					log.Want(t, "second panic")
					trace.Want(t, "bystander canceled")
				})
			})
		})
	}
}

func TestDoublePanicLosesNoOtherFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testkit.Log
		panicked, _ := RunAlone(&log, func(f *brew.Fiber) error {
			brew.Start(f, ResultAfter(0, 0, ErrA))
			f.Yield()
			f.Defer(func() { panic("second") })
			panic("first")
		})
		testkit.Is(t, panicked, brew.ErrDoublePanic)
		log.Want(t, "second", "failure A")
	})
}

func TestCleanupThatPanicsOnANormalOrErrorExitIsAnOrdinaryPanic(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, result := range []error{nil, ErrA} {
			var trace testkit.Trace
			var site Position
			err := f.Contained(func() error {
				f.Defer(trace.Step("older"))
				f.Defer(func() {
					site = NextLine()
					panic("boom")
				})
				return result
			})
			p := testkit.PanicOf(t, err, "boom")
			site.Check(t, p)
			testkit.Is(t, errors.Join(p.Suppressed...), result)
			trace.Want(t, "older")
		}
	})
}

func TestPanicThatACleanupContainsIsNotFatal(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.Contained(func() error {
			f.Defer(func() { testkit.IsPanic(t, f.Contained(func() error { panic("second") }), "second") })
			panic("first")
		})
		testkit.IsPanic(t, err, "first")
	})
}

func TestPanicInAGoDeferReplacesAnEarlierOne(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, second := range []string{"second", "first"} {
			var site Position
			err := f.Contained(func() error {
				defer func() {
					site = NextLine()
					panic(second)
				}()
				return f.Scope(func() error { panic("first") })
			})
			site.Check(t, testkit.PanicOf(t, err, second))
		}
	})
}

func TestCancelDoesNotEraseAPanicUnderAParkingDefer(t *testing.T) {
	// The panic begins far below the defer, or the defer parks far below itself.
	for _, frames := range [][2]int{{0, 0}, {500, 0}, {0, 500}} {
		t.Run(fmt.Sprint(frames), func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				child := brew.Start(f, func(f *brew.Fiber) (int, error) {
					defer AtDepth(frames[1], func() {
						f.Sleep(2 * Tick) // the cancel comes here
						f.Sleep(Tick)
						f.Yield()
						testkit.NoError(t, f.Scope(func() error { return ReturnAfter(Tick, nil)(f) }))
						trace.Add("slept")
					})
					AtDepth(frames[0], func() { panic("boom") })
					return 0, nil
				}, placed)
				f.Sleep(Tick)
				child.Cancel()
				_, err := child.Join(f)
				testkit.IsPanic(t, err, "boom")
				trace.Want(t, "slept")
			})
		})
	}
}

func TestEscalatedPanicKeepsItsPositionThroughAMutex(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var site Position
		mu := brew.NewMutex(0)
		err := f.Contained(func() error {
			mu.With(f, func(*int) {
				_ = f.Scope(func() error {
					f.Go(func(*brew.Fiber) error {
						site = NextLine()
						panic("boom")
					}, placed)
					return nil
				})
			})
			return nil
		})
		site.Check(t, testkit.PanicOf(t, err, "boom"))
		testkit.Is(t, f.Contained(func() error {
			mu.With(f, func(*int) {})
			return nil
		}), brew.ErrPoisoned)
	})
}

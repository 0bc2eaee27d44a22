package tests

// These tests are about scopes that are opened inside iterators.

import (
	"context"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// A pager is an iterator whose child fetches a page each tick.
type pager struct {
	f       *brew.Fiber
	pages   int
	failure error         // of the child, after the last page
	limit   time.Duration // of the iterator's Timeout

	err     error // of that scope
	cleaned bool
}

func newPager(f *brew.Fiber, pages int, failure error) *pager {
	return &pager{f: f, pages: pages, failure: failure, limit: time.Hour}
}

func (p *pager) all(yield func(int) bool) {
	p.err = p.f.Timeout(p.limit, func() error {
		p.f.Defer(func() { p.cleaned = true })
		fetched := brew.NewChan[int](1)
		fetcher := p.f.Go(func(f *brew.Fiber) error {
			for page := range p.pages {
				f.Sleep(Tick)
				fetched.Send(f, page)
			}
			if p.failure == nil {
				fetched.Close()
			}
			return p.failure
		})
		defer fetcher.Cancel()
		for page := range fetched.All(p.f) {
			if !yield(page) {
				break
			}
		}
		return nil
	})
}

// eachInlined is small enough to be inlined, which changes the name of its loop's body.
func eachInlined(seq iter.Seq[int], body func()) {
	for range seq {
		body()
	}
}

func eachGeneric[T any](seq iter.Seq[T], body func()) {
	for range seq {
		body()
	}
}

func once(yield func(int) bool) { yield(0) }

// consumers run body for each item, in each shape that a loop can have on the stack.
var consumers = map[string]func(seq iter.Seq[int], body func()){
	"range": func(seq iter.Seq[int], body func()) {
		for range seq {
			body()
		}
	},
	"inlined": func(seq iter.Seq[int], body func()) { eachInlined(seq, body) },
	"generic": func(seq iter.Seq[int], body func()) { eachGeneric(seq, body) },
	"outer of two loops": func(seq iter.Seq[int], body func()) {
		for range seq {
			for range once {
				body()
			}
		}
	},
	"inner of two loops": func(seq iter.Seq[int], body func()) {
		for range once {
			for range seq {
				body()
			}
		}
	},
	"recursive": func(seq iter.Seq[int], body func()) {
		eachGeneric(seq, func() { eachGeneric(once, body) })
	},
	"deep": func(seq iter.Seq[int], body func()) { eachGeneric(seq, func() { AtDepth(300, body) }) },
	"Pull": func(seq iter.Seq[int], body func()) {
		next, stop := iter.Pull(seq)
		defer stop()
		for _, ok := next(); ok; _, ok = next() {
			body()
		}
	},
}

func eachConsumer(t *testing.T, test func(t *testing.T, f *brew.Fiber, consume func(iter.Seq[int], func()), log *testkit.Log)) {
	for name, consume := range consumers {
		t.Run(name, func(t *testing.T) {
			testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) { test(t, f, consume, log) })
		})
	}
}

func TestCancelOfAnIteratorsScopeWaitsForTheIterator(t *testing.T) {
	eachConsumer(t, func(t *testing.T, f *brew.Fiber, consume func(iter.Seq[int], func()), log *testkit.Log) {
		finished := 0
		body := func() {
			f.Sleep(10 * Tick)
			f.Yield()
			testkit.Equal(t, f.Timeout(Tick, func() error { return testkit.Forever(f) }), context.DeadlineExceeded)
			finished++
		}
		failing := newPager(f, 2, ErrA)
		consume(failing.all, body)
		testkit.Equal(t, failing.err, ErrA)
		testkit.Equal(t, finished, 1)
		log.Want(t, "could not be interrupted")

		endless := newPager(f, 1000, nil) // its next page is always ready
		endless.limit = 15 * Tick
		consume(endless.all, body)
		testkit.Equal(t, endless.err, context.DeadlineExceeded)
		testkit.Equal(t, finished, 3)
	})
}

func TestCancelFromOutsideALoopUnwindsThroughItsIterator(t *testing.T) {
	eachConsumer(t, func(t *testing.T, f *brew.Fiber, consume func(iter.Seq[int], func()), _ *testkit.Log) {
		for _, limit := range []time.Duration{Tick / 2, 3 * Tick} { // in the iterator, and in the body
			p := newPager(f, 9, nil)
			elapsed := Stopwatch()
			testkit.Equal(t, f.Timeout(limit, func() error {
				consume(p.all, func() { _ = testkit.Forever(f) })
				t.Error("the loop ended")
				return nil
			}), context.DeadlineExceeded)
			testkit.Equal(t, elapsed(), limit)
			testkit.Equal(t, p.cleaned, true)
		}
	})
}

func TestPanicOfALoopsBodyPassesItsIteratorsContained(t *testing.T) {
	eachConsumer(t, func(t *testing.T, f *brew.Fiber, consume func(iter.Seq[int], func()), _ *testkit.Log) {
		contained := func(yield func(int) bool) {
			_ = f.Contained(func() error {
				newPager(f, 3, nil).all(yield)
				return nil
			})
		}
		testkit.IsPanic(t, f.Contained(func() error {
			consume(contained, func() { panic("boom") })
			return nil
		}), "boom")
	})
}

func TestLoopWhoseIteratorNeverLooksAtItsCancelStillEnds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		endless := func(yield func(int) bool) {
			_ = f.Timeout(Tick, func() error {
				for more := true; more; {
					more = yield(0)
				}
				return nil
			})
		}
		turns := 0
		err := f.Scope(func() error {
			for range endless {
				turns++
				f.Sleep(Tick)
			}
			return nil
		})
		testkit.Is(t, err, context.DeadlineExceeded)
		if turns < 250 || turns > 260 {
			t.Errorf("the loop ended after %d turns", turns)
		}
	})
}

func TestIteratorsPulledSideBySideEndInAnyOrder(t *testing.T) {
	for _, lengths := range [][]int{{1, 2, 3}, {3, 2, 1}, {2, 1, 3}, {2, 2, 2}} {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var (
				pagers []*pager
				nexts  []func() (int, bool)
				trace  testkit.Trace
			)
			got := make([]int, len(lengths))
			testkit.NoError(t, f.Scope(func() error {
				for _, n := range lengths {
					p := newPager(f, n, nil)
					next, stop := iter.Pull(p.all)
					defer stop()
					pagers, nexts = append(pagers, p), append(nexts, next)
				}
				for range 4 {
					for i, next := range nexts {
						if _, ok := next(); ok {
							got[i]++
						}
						testkit.NoError(t, f.Context().Err())
					}
				}
				f.Defer(trace.Step("cleanup"))
				f.Go(Traced(&trace, "child", Tick))
				return nil
			}))
			testkit.EqualSlices(t, got, lengths)
			trace.Want(t, "child done", "cleanup")
			testkit.Equal(t, slices.ContainsFunc(pagers, func(p *pager) bool { return p.err != nil || !p.cleaned }), false)
		})
	}
}

func TestTimeoutAroundALaterNextWorks(t *testing.T) {
	for name, c := range map[string]struct {
		pager func(*pager)
		each  time.Duration
		pages int
		err   error // of the last Timeout
		own   error // of the iterator's scope
	}{
		"never reached":      {func(*pager) {}, 9 * Tick, 3, nil, nil},
		"reached":            {func(*pager) {}, Tick / 2, 1, context.DeadlineExceeded, nil},
		"the iterator fails": {func(p *pager) { p.limit = 5 * Tick / 2 }, 9 * Tick, 2, nil, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				p := newPager(f, 3, nil)
				c.pager(p)
				next, stop := iter.Pull(p.all)
				defer stop()
				var err error
				pages := 0
				for _, ok := next(); ok && err == nil; {
					pages++
					err = f.Timeout(c.each, func() error {
						child := f.Go(ReturnAfter(Tick, nil))
						_, ok = next()
						if _, err := child.Join(f); err != nil {
							t.Errorf("the consumer's child ended with %v", err)
						}
						return nil
					})
				}
				testkit.Equal(t, pages, c.pages)
				testkit.Equal(t, err, c.err)
				testkit.Equal(t, p.err, c.own)
				testkit.Equal(t, p.cleaned, true)
			})
		})
	}
}

func TestIteratorCanBeStoppedByACleanup(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		p := newPager(f, 9, nil)
		testkit.NoError(t, f.Scope(func() error {
			next, stop := iter.Pull(p.all)
			f.Defer(stop)
			next()
			return nil
		}))
		testkit.NoError(t, p.err)
		testkit.Equal(t, p.cleaned, true)
	})
}

func TestIteratorThatOutlivesItsScopeIsAMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, inChild := range []bool{false, true} {
			var (
				p    *pager
				stop func()
			)
			pull := func(f *brew.Fiber) {
				var next func() (int, bool)
				p = newPager(f, 9, nil)
				next, stop = iter.Pull(p.all)
				next()
			}
			testkit.Is(t, f.Contained(func() error {
				if !inChild {
					pull(f)
					return nil
				}
				f.Go(func(f *brew.Fiber) error {
					pull(f)
					return nil
				})
				return nil
			}), brew.ErrMisuse)
			testkit.Equal(t, p.cleaned, true)
			testkit.Panics(t, brew.ErrMisuse, stop) // the iterator uses a handle of its scope

			var trace testkit.Trace
			testkit.NoError(t, f.Scope(func() error {
				f.Go(Traced(&trace, "child", Tick))
				return nil
			}))
			trace.Want(t, "child done")
		}
	})
}

func TestWhatAConsumerStartsOrDefersStaysInItsOwnScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		p := newPager(f, 2, nil)
		shielded := func(yield func(int) bool) {
			_ = f.Shield(func() error {
				p.all(yield)
				return nil
			})
		}
		testkit.Equal(t, f.Timeout(9*Tick, func() error {
			next, stop := iter.Pull(shielded)
			next()
			f.Defer(stop)
			f.Finally(func(err error) error {
				trace.Add(err.Error())
				return nil
			})
			f.Go(Traced(&trace, "child", 3*Tick))
			WantDeadline(t, f.Context(), time.Now().Add(8*Tick))
			next()
			return testkit.Forever(f) // the iterator's shield does not cover this
		}), context.DeadlineExceeded)
		trace.Want(t, "child done", context.DeadlineExceeded.Error())
		testkit.Equal(t, p.cleaned, true)
	})
}

func TestPulledIteratorsLeaveNoBindingBehind(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		param := brew.NewParam(0)
		binding := func(v int) iter.Seq[int] {
			return func(yield func(int) bool) { _ = param.With(f, v, func() error { yield(v); return nil }) }
		}
		first, stopFirst := iter.Pull(binding(1))
		second, stopSecond := iter.Pull(binding(2))
		first()
		second()
		stopFirst()
		testkit.Equal(t, param.Get(f), 2)
		stopSecond()
		testkit.Equal(t, param.Get(f), 0)
	})
}

func TestCancelErasesNoErrorThatALoopReturns(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Equal(t, f.Scope(func() error {
			cancel := f.Canceler()
			for range newPager(f, 9, nil).all {
				cancel(ErrWhy)
				return ErrA
			}
			return nil
		}), ErrA)
	})
}

func TestFailureOfOnePulledIteratorLeavesAnotherAlone(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		first, second := newPager(f, 2, ErrA), newPager(f, 5, nil)
		nextFirst, stopFirst := iter.Pull(first.all)
		defer stopFirst()
		nextFirst()
		pages := 0
		consumers["Pull"](second.all, func() { pages++ })
		testkit.Equal(t, pages, 5)
		_, more := nextFirst()
		testkit.Equal(t, more, false)
		testkit.Equal(t, first.err, ErrA)
		testkit.NoError(t, second.err)
		log.Want(t, "could not be interrupted")
	})
}

func TestCancelOfAPulledIteratorReachesOneThatItPulls(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		inner := newPager(f, 9, nil)
		var err error
		outer := func(yield func(int) bool) {
			err = f.Timeout(5*Tick/2, func() error {
				consumers["Pull"](inner.all, func() { yield(0) })
				return nil
			})
		}
		elapsed := Stopwatch()
		consumers["Pull"](outer, f.Yield)
		testkit.Equal(t, err, context.DeadlineExceeded)
		testkit.Equal(t, elapsed(), 5*Tick/2)
		testkit.Equal(t, inner.cleaned, true)
	})
}

func TestFailureOfALoopsIteratorWhileItsBodyPullsIsNotLost(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, f.Scope(func() error {
			for range newPager(f, 2, ErrA).all {
				consumers["Pull"](newPager(f, 9, nil).all, func() {})
			}
			return nil
		}), ErrA)
	})
}

func TestDeferredStopErasesNoPanicUnderACancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.IsPanic(t, f.Contained(func() error {
			return f.Scope(func() error {
				cancel := f.Canceler()
				next, stop := iter.Pull(newPager(f, 9, nil).all)
				defer stop()
				next()
				cancel(ErrWhy)
				panic("boom")
			})
		}), "boom")
	})
}

package brew

import (
	"context"
	"time"
	"unsafe"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// An Event describes an operation that gives a T, such as a receive or a delay.
//
// Making an Event does nothing. The operation takes place when the event is synced:
// either alone, by [Event.Sync], or as the one winner of a choice. An Event is a small
// value, and may be synced any number of times. The zero Event is never ready.
type Event[T any] event.Event[T]

// Sync parks the fiber until the operation has taken place, and returns its value.
func (e Event[T]) Sync(f *Fiber) T { return event.Sync((*sched.Fiber)(f), event.Event[T](e)) }

// SyncContext is [Event.Sync] for a plain goroutine. If ctx ends first, or has already
// ended, SyncContext returns the context's error and the operation has no effect.
func (e Event[T]) SyncContext(ctx context.Context) (T, error) {
	return event.SyncContext(ctx, event.Event[T](e))
}

// Poll carries out the operation only if it is ready, and reports whether it was.
func (e Event[T]) Poll() (T, bool) { return event.Poll(event.Event[T](e)) }

// A Case is an event in a [Fiber.Select], with what to do if it wins. The zero
// Case is never ready.
type Case event.Case

// Into returns a case that stores the event's value in *dst, unless dst is nil.
func (e Event[T]) Into(dst *T) Case {
	return Case(event.NewCase(event.Event[T](e), func(c *event.Choice) {
		if v := event.Take[T](c); dst != nil {
			*dst = v
		}
	}))
}

// Then returns a case that calls fn with the event's value. The function runs on
// the selecting fiber, once the other cases are withdrawn, and may park.
func (e Event[T]) Then(fn func(T)) Case {
	if fn == nil {
		panic(errNilThen)
	}
	return Case(event.NewCase(event.Event[T](e), func(c *event.Choice) { fn(event.Take[T](c)) }))
}

// errNilThen is made ahead, so that Then is inlined and its closure stays on the
// caller's stack.
var errNilThen = fault.Misuse("Then was given a nil function; pass one to call, or use Into(nil)")

// Select parks the fiber until one of the cases wins, and returns the index of that
// case. It is [Choose] for events of mixed types. With no cases, Select waits until the
// fiber is cancelled.
func (f *Fiber) Select(cases ...Case) int {
	// A Case is an event.Case by definition, but Go converts no slices.
	return event.Select((*sched.Fiber)(f), *(*[]event.Case)(unsafe.Pointer(&cases)))
}

// Choose returns an event that carries out exactly one of evs. If several are ready, it
// picks among them fairly. The events that lose send, take and keep nothing.
func Choose[T any](evs ...Event[T]) Event[T] { return choose(evs, false) }

// Prefer is [Choose], except that it picks the leftmost event that is ready.
func Prefer[T any](evs ...Event[T]) Event[T] { return choose(evs, true) }

func choose[T any](evs []Event[T], prefer bool) Event[T] {
	kept := make([]event.Event[T], len(evs))
	for i, e := range evs {
		kept[i] = event.Event[T](e)
	}
	return Event[T](event.Choose(kept, prefer))
}

// Wrap returns e with fn applied to its value. In a choice, fn is called only if e wins,
// and after the losers are withdrawn. It runs on the syncing fiber, and may park.
func Wrap[A, B any](e Event[A], fn func(A) B) Event[B] {
	fault.NeedFunc("Wrap", fn != nil)
	return Event[B](event.Wrap(event.Event[A](e), fn))
}

// Guard returns an event that calls fn at the start of each sync, and stands for
// the event that fn returns.
func Guard[T any](fn func() Event[T]) Event[T] {
	fault.NeedFunc("Guard", fn != nil)
	return Event[T](event.Guard(func(*event.Choice) event.Event[T] { return event.Event[T](fn()) }))
}

// WithNack is [Guard] for an event that must learn when it is no longer wanted. The
// event lost becomes ready if another branch of the choice wins, or if the sync is
// cancelled.
func WithNack[T any](fn func(lost Event[struct{}]) Event[T]) Event[T] {
	fault.NeedFunc("WithNack", fn != nil)
	return Event[T](event.Guard(func(c *event.Choice) event.Event[T] {
		return event.Event[T](fn(Event[struct{}](c.Nack())))
	}))
}

// Always returns an event that is always ready, with v.
func Always[T any](v T) Event[T] { return Event[T](event.Always(v)) }

// Never returns an event that is never ready: the zero Event.
func Never[T any]() Event[T] { return Event[T]{} }

// After returns an event that is ready d after the start of each sync. Its value
// is the time at which it fired.
func After(d time.Duration) Event[time.Time] { return Event[time.Time](event.After(d)) }

// At returns an event that is ready from t on.
func At(t time.Time) Event[time.Time] { return Event[time.Time](event.At(t)) }

// Every returns an event that is ready once every d, on a fixed beat counted from now.
// Each tick goes to one waiter. Ticks that nobody waited for fold into one. Unlike a
// [time.Ticker], the event needs no stopping.
func Every(d time.Duration) Event[time.Time] {
	if d <= 0 {
		panic(fault.Misuse("Every was given a period of %v; pass a positive one", d))
	}
	return Event[time.Time](event.Every(d))
}

// ContextDone returns an event that is ready once ctx has ended. Its value is the
// context's error.
func ContextDone(ctx context.Context) Event[error] {
	fault.NeedContext("ContextDone", ctx)
	return Event[error](event.ContextEnd("ContextDone", ctx, fault.ContextError))
}

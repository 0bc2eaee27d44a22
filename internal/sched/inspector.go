package sched

import (
	"context"
	"log/slog"
	"time"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
)

// An Observer hears of one worker's life, on that worker.
type Observer interface {
	// Resume says that fibers can now keep one another waiting. It comes with the
	// worker's second fiber, and after an [Inspector.Ping] that found it asleep.
	Resume()
	// Stopped is called once the last fiber has ended.
	Stopped()
}

// An Inspector is a worker as package observe sees it.
type Inspector Worker

// An Identity is what never changes about a worker.
type Identity struct {
	ID         uint64
	Parent     uint64 // the worker that started it, or 0
	Root       Status
	Bubble     string // see [frames.Bubble]
	StallLimit time.Duration
}

// Identity describes the worker. It is called before that worker starts.
func (w *Inspector) Identity() Identity {
	identity := Identity{ID: w.id, Root: w.root.Status(), Bubble: w.run.bubble, StallLimit: w.run.StallLimit}
	if w.standIn != nil {
		identity.Parent = w.standIn.worker.id
	}
	return identity
}

// Counters count the fibers of a worker. Package brew documents them.
type Counters struct {
	Live, Queued                        int
	Started, Panicked, Canceled, Stalls uint64
}

// Counters counts the fibers. It is called on the worker, and leaves Stalls at 0.
func (w *Inspector) Counters() Counters {
	counters := Counters{
		Live:     int(w.counts.started - w.counts.ended),
		Started:  w.counts.started,
		Panicked: w.counts.panicked,
		Canceled: w.counts.canceled,
	}
	for f := w.head; f != nil; f = f.next {
		counters.Queued++
	}
	return counters
}

// Ask has the worker call answer when it next reads its mail.
func (w *Inspector) Ask(answer func()) { w.loop.Post(&loop.Task{Do: answer}) }

// Ping asks for a sign of life, which the worker gives at its next switch. It reports
// whether the worker is asleep, and if not, whether it has answered the last ping.
func (w *Inspector) Ping() (asleep, answered bool) {
	return w.loop.Ping(w.observer.Resume)
}

// Warn calls warn on a goroutine that the run waits for. The context has the values
// of the run's.
func (w *Inspector) Warn(warn func(context.Context, *slog.Logger)) {
	w.run.goroutines.Go(func() { warn(context.WithoutCancel(w.labels), w.run.logger()) })
}

// A Glimpse is what other goroutines can tell of a worker without its help.
type Glimpse struct {
	Carrier      uintptr // that of the running fiber, or 0; exact on that carrier
	Alone        bool    // the root is the only fiber
	OthersAreDue bool    // the running fiber keeps some other waiting
	Pinged       bool    // the last ping has not been answered
}

// Glimpse reads the worker's own state from any goroutine, with no synchronisation.
// That spares the worker an atomic store at each switch. It reads only numbers and
// pointers, one at a time, so a stale value can mislead but cannot corrupt anything.
//
//go:norace
func (w *Inspector) Glimpse() Glimpse {
	glimpse := Glimpse{Alone: w.counts.started-w.counts.ended <= 1, Pinged: w.loop.Alerts.Load()&loop.AlertPing != 0}
	var c *carrier
	if f := w.current; f != nil {
		if r := f.record; r != nil {
			c = r.carrier
		}
	}
	if c == nil {
		return glimpse
	}
	glimpse.Carrier = frames.Address(c)
	ownTimers := 0
	for s := c.scope; s != nil; s = s.outer {
		if t := s.timer; t != nil && t.IsArmed() {
			ownTimers++
		}
	}
	armed, due := w.loop.GlimpseTimers()
	glimpse.OthersAreDue = !glimpse.Alone && (w.head != nil || due && armed > ownTimers || w.loop.HasInput())
	return glimpse
}

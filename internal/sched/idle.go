package sched

// A worker keeps idle carriers, because a new goroutine must grow its stack again.
// It lets them go once a burst is over.

import (
	"time"

	"github.com/brew/brew/internal/coro"
	"github.com/brew/brew/internal/loop"
)

const (
	maxIdleCarriers  = 16384
	keptIdleCarriers = 64 // however long they have been idle
	// A carrier that has been idle for one whole trimInterval is ended.
	trimInterval = 3 * time.Second
)

// idleCarriers is a worker's pool of carriers that have no fiber.
type idleCarriers struct {
	top   *carrier
	count int
	made  int // ever

	fewest    int         // the lowest count since the latest trim
	trimTimer *time.Timer // nil unless a trim is to come
	trimIsDue bool        // and waits for the end of the turn
	dismisser *coro.Stack // runs next, once a dismissed carrier has ended
}

func (w *Worker) takeCarrier() *carrier {
	idle := &w.idle
	if idle.top == nil {
		w.addCarriers()
	}
	c := idle.top
	idle.top = c.next
	c.next = nil
	idle.count--
	idle.fewest = min(idle.fewest, idle.count)
	return c
}

func (w *Worker) putCarrier(c *carrier) {
	idle := &w.idle
	c.next = idle.top
	idle.top = c
	idle.count++
	if idle.count > keptIdleCarriers && idle.trimTimer == nil {
		w.trimLater()
	}
}

// addCarriers makes carriers in batches. The allocator's slow path doubles the stack of
// the fiber that is parking, so few should meet it.
func (w *Worker) addCarriers() {
	const maxBatch = 64
	batch := min(w.idle.made/2, maxBatch)
	w.addCarrier()
	for f := w.head; batch > 0 && f != nil && f.carrier == nil; f = f.next {
		w.addCarrier()
		batch--
	}
}

func (w *Worker) addCarrier() {
	w.putCarrier(w.newCarrier())
	w.idle.made++
}

func (w *Worker) trimLater() {
	if w.run.Driver != nil {
		return // it would be an event of the simulation
	}
	w.idle.fewest = w.idle.count
	w.idle.trimTimer = time.AfterFunc(trimInterval, func() { w.loop.Post(&loop.Task{Do: w.trim}) })
}

// trim ends as many carriers as have not been needed since the latest trim.
func (w *Worker) trim() {
	idle := &w.idle
	idle.trimIsDue = w.current != nil
	if idle.trimIsDue {
		w.loop.TurnsLeft = 0 // a call that does not park must not switch stacks
		return
	}
	w.endCarriers(min(idle.fewest, idle.count-keptIdleCarriers))
	idle.trimTimer = nil
	if idle.count > keptIdleCarriers {
		w.trimLater()
	}
}

func (w *Worker) endAllCarriers() {
	w.endCarriers(w.idle.count)
	if w.idle.trimTimer != nil {
		w.idle.trimTimer.Stop()
	}
}

func (w *Worker) endCarriers(n int) {
	w.idle.dismisser = w.team.Running()
	for range n {
		c := w.takeCarrier()
		c.dismissed = true
		w.idle.dismisser.Switch(&c.stack)
	}
}

package tests

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/brew/brew"
)

// A modelLedger records what a random program does, and the invariants that it
// sees broken. It is also the run's log handler.
type modelLedger struct {
	mu       sync.Mutex
	broken   []string
	failures []*modelFailure
	items    []modelItem
}

func (l *modelLedger) complain(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = append(l.broken, fmt.Sprintf(format, args...))
}

// A modelEntry is a scope of the program, which is also how a child, a group and
// a cleanup stand in the list of their own scope.
type modelEntry struct {
	op        modelOp
	runs      int
	ended     bool // its function has returned or unwound
	succeeded bool // it has returned nil
	entries   []*modelEntry
}

func (e *modelEntry) settled() bool { return e.ended && modelSettled(e.entries) }

func modelSettled(entries []*modelEntry) bool {
	return !slices.ContainsFunc(entries, func(e *modelEntry) bool { return !e.settled() })
}

// add appends an entry to the list of owner.
func (l *modelLedger) add(owner, e *modelEntry) *modelEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	owner.entries = append(owner.entries, e)
	return e
}

func (l *modelLedger) begin(e *modelEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.runs++
	if e.runs > 1 {
		l.broken = append(l.broken, fmt.Sprintf("the function of a %s ran twice", e.op))
	}
}

func (l *modelLedger) end(e *modelEntry, succeeded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.ended = true
	e.succeeded = succeeded
}

func (l *modelLedger) hasSucceeded(e *modelEntry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return e.succeeded
}

// checkTurn is called as a cleanup begins.
func (l *modelLedger) checkTurn(owner, cleanup *modelEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newer := owner.entries[slices.Index(owner.entries, cleanup)+1:]
	if !owner.ended || !modelSettled(newer) {
		l.broken = append(l.broken, fmt.Sprintf("a cleanup of a %s ran before its turn", owner.op))
	}
}

// checkSettled is called once brew says that a scope has ended.
func (l *modelLedger) checkSettled(e *modelEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.runs > 0 && !e.ended || !modelSettled(e.entries) {
		l.broken = append(l.broken, fmt.Sprintf("a %s ended ahead of a child or a cleanup", e.op))
	}
}

// A modelFailure is an error or a panic value that the program raises once.
type modelFailure struct {
	name      string
	droppable bool // an error below a call that discards errors
	seen      bool
	logged    int
}

func (e *modelFailure) Error() string { return e.name }

func (l *modelLedger) raise(kind string, droppable bool) *modelFailure {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &modelFailure{name: fmt.Sprint(kind, " ", len(l.failures)), droppable: droppable}
	l.failures = append(l.failures, e)
	return e
}

// modelVisit visits the failures that err reports. To be the cause of a cancel
// is not to be reported.
func modelVisit(err error, visit func(*modelFailure)) {
	var below []error
	switch err := err.(type) { //nolint:errorlint // this is the unwrapping
	case *modelFailure:
		visit(err)
	case *brew.PanicError:
		below = append([]error{err.Unwrap()}, err.Suppressed...)
	case interface{ Is(error) bool }: // a cancel
	case interface{ Unwrap() []error }:
		below = err.Unwrap()
	case interface{ Unwrap() error }:
		below = []error{err.Unwrap()}
	}
	for _, branch := range below {
		modelVisit(branch, visit)
	}
}

// see records that the program has been given err, and is dealing with it.
func (l *modelLedger) see(err error) {
	if _, crashed := errors.AsType[runtime.Error](err); crashed || errors.Is(err, brew.ErrMisuse) {
		l.complain("a correct program got %v", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	modelVisit(err, func(e *modelFailure) { e.seen = true })
}

func (l *modelLedger) Enabled(context.Context, slog.Level) bool { return true }
func (l *modelLedger) WithAttrs([]slog.Attr) slog.Handler       { return l }
func (l *modelLedger) WithGroup(string) slog.Handler            { return l }

func (l *modelLedger) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		err, _ := attr.Value.Any().(error)
		l.see(err)
		if errors.Is(err, brew.ErrDoublePanic) {
			continue // it names both panics, logged before or not
		}
		l.mu.Lock()
		modelVisit(err, func(e *modelFailure) { e.logged++ })
		l.mu.Unlock()
	}
	return nil
}

// A modelItem counts what has become of one value offered to the channel.
type modelItem struct{ sent, received int }

func (l *modelLedger) newItem() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, modelItem{})
	return len(l.items) - 1
}

func (l *modelLedger) sent(item int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items[item].sent++
}

func (l *modelLedger) received(item int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items[item].received++
}

// balance is called after the run, and returns every broken invariant.
func (l *modelLedger) balance() []string {
	for _, e := range l.failures {
		if !e.seen && !e.droppable {
			l.complain("%v was lost", e)
		}
		if e.logged > 1 {
			l.complain("%v was logged %d times", e, e.logged)
		}
	}
	for i, item := range l.items {
		if item.sent != item.received {
			l.complain("item %d was sent %d times and received %d", i, item.sent, item.received)
		}
	}
	return l.broken
}

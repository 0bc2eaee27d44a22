package testkit

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/brew/brew"
)

// A Log captures log records, each as a line of text. The zero value is empty,
// and it is safe across workers.
type Log struct {
	mu      sync.Mutex
	records []string
}

// Logger returns a logger that writes to l.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler((*logWriter)(l), nil)) }

// Option makes a run write to l.
func (l *Log) Option() brew.RunOption { return brew.WithLogger(l.Logger()) }

// Take returns the records so far, and forgets them.
func (l *Log) Take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	records := l.records
	l.records = nil
	return records
}

// Want takes the records so far, and checks that there is one for each text, in
// order, which contains it.
func (l *Log) Want(t testing.TB, texts ...string) {
	t.Helper()
	records := l.Take()
	ok := len(records) == len(texts)
	for i := 0; ok && i < len(texts); i++ {
		ok = strings.Contains(records[i], texts[i])
	}
	if !ok {
		t.Errorf("want log records with %q, got %d:\n%s", texts, len(records), strings.Join(records, ""))
	}
}

// logWriter relies on slog's handlers making one Write for each record.
type logWriter Log

func (w *logWriter) Write(record []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records = append(w.records, string(record))
	return len(record), nil
}

// A Trace records the order in which things happen. The zero value is empty, and
// it is safe across workers.
type Trace struct {
	mu    sync.Mutex
	steps []string
}

// Add records a step.
func (tr *Trace) Add(step string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.steps = append(tr.steps, step)
}

// Step returns a function that records step, for use as a cleanup.
func (tr *Trace) Step(step string) func() { return func() { tr.Add(step) } }

// Want checks that exactly these steps have been recorded since the last call.
func (tr *Trace) Want(t testing.TB, steps ...string) {
	t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	EqualSlices(t, tr.steps, steps)
	tr.steps = nil
}

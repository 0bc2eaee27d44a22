package observe

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/brew/brew/internal/frames"
)

const (
	// A stall is counted in ticks, and not read off the clock. So a process that has
	// been paused blames nobody when it resumes.
	ticksPerLimit = 4
	minTick       = time.Millisecond
)

// A watchdog notices a fiber that holds its worker for too long. It pings the worker
// at each tick, and rests while the worker is asleep.
type watchdog struct {
	mu     sync.Mutex
	timer  *time.Timer // nil until it starts, and once it has been stopped
	missed int         // ticks in a row that found the last ping unanswered
	wasDue bool        // other work was due at the last of them
	warned bool        // of this stall
}

func (w *worker) tickLength() time.Duration { return max(w.StallLimit/ticksPerLimit, minTick) }

// Resume implements [sched.Observer]. It does nothing in a bubble, whose clock stands
// still while a fiber computes.
func (w *worker) Resume() {
	if w.StallLimit == 0 || w.Bubble != "" {
		return
	}
	dog := &w.watchdog
	dog.mu.Lock()
	defer dog.mu.Unlock()
	if dog.timer == nil {
		dog.timer = time.AfterFunc(w.tickLength(), w.tick)
	} else {
		dog.timer.Reset(w.tickLength())
	}
}

func (dog *watchdog) stop() {
	dog.mu.Lock()
	defer dog.mu.Unlock()
	if dog.timer != nil {
		dog.timer.Stop()
		dog.timer = nil
	}
}

func (w *worker) tick() {
	dog := &w.watchdog
	answering := w.probe.isAnswering() // a snapshot's time is no fiber's fault
	dog.mu.Lock()
	defer dog.mu.Unlock()
	if dog.timer == nil {
		return
	}
	asleep, answered := w.core.Ping()
	if !asleep {
		dog.timer.Reset(w.tickLength())
	}
	if answered || answering && !dog.warned {
		dog.forgive()
		return
	}
	dog.missed++
	if dog.warned || dog.missed < ticksPerLimit-1 {
		return
	}
	// Work that has only just come due has not been kept waiting.
	due := w.core.Glimpse().OthersAreDue
	if due && dog.wasDue {
		dog.warned = true
		held := time.Duration(dog.missed) * w.tickLength()
		w.core.Warn(func(ctx context.Context, logger *slog.Logger) { w.warnOfStall(ctx, logger, held) })
	}
	dog.wasDue = due
}

func (dog *watchdog) forgive() {
	dog.missed = 0
	dog.wasDue = false
	dog.warned = false
}

func (w *worker) warnOfStall(ctx context.Context, logger *slog.Logger, held time.Duration) {
	w.probe.countStall()
	args := []any{"worker", w.ID, "held", held}
	if fibers := profileFibers(frames.Profile(), []uint64{w.ID})[w.ID]; len(fibers) > 0 && fibers[0].State == Holding {
		args = append(holderArgs(fibers[0]), args...)
	}
	w.watchdog.mu.Lock()
	over := !w.watchdog.warned || !w.core.Glimpse().Pinged
	w.watchdog.mu.Unlock()
	if over {
		// The profile may show the fiber that had the next turn.
		args = append(args, "ended", true)
	}
	logger.WarnContext(ctx, "brew: a fiber is keeping its worker from other work; "+
		"move a call that blocks into Blocking, or a long computation into a child started with Thread", args...)
}

func holderArgs(holder *Node) []any {
	args := []any{"fiber", holder.Name, "at", fmt.Sprintf("%s:%d", holder.File, holder.Line)}
	if holder.Wait != "" {
		args = append(args, "in", holder.Wait)
	}
	var stack strings.Builder
	for _, frame := range holder.Stack {
		fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Func, frame.File, frame.Line)
	}
	return append(args, "stack", stack.String())
}

// Package brew runs fibers: light tasks that belong to a scope, share state
// without locks, and are cancelled and cleaned up for certain.
//
// # Fibers and workers
//
// [Run] starts a worker and its first fiber. A worker runs one fiber at a time,
// in FIFO order, and switches only when that fiber parks. Only a call that takes
// the current [*Fiber] can park it, so the code between two such calls is
// atomic, and the fibers of one worker share maps and slices without locks.
//
// The price is that one worker is one core, and that a call which blocks without
// taking the fiber freezes them all. Hand such calls to [Blocking], and start
// CPU-bound work with [Thread], which gives a child a worker of its own. Where a
// call has a twin whose name ends in Context, the twin is for plain goroutines.
//
// # Scopes
//
// Each fiber's body is a scope, and [Fiber.Scope], [Timeout] and their kin open
// nested ones. A scope owns the children started and the cleanups deferred in
// it. On exit it goes through them newest first, joining each child and running
// each cleanup. If it is left by an error, a panic or a cancel, it first cancels
// the children. Nothing outlives its scope.
//
// The three ways to start a child differ in what its failure does:
//
//   - [Fiber.Go] cancels the scope at once, as in errgroup.
//   - [Fiber.Brew] stops only that child, and surfaces when the scope exits.
//   - [Start] is the same, unless you take the result with [Child.Join].
//
// [Group], [Map] and [Race] handle many children at once. No failure is lost: it
// is returned, raised or logged.
//
// # Cancellation
//
// A cancel is aimed at a scope, and is seen when the fiber parks inside it. That
// park does not return. The fiber unwinds to the scope, running its deferred
// calls and cleanups, so there is no context to pass down and no error to check
// after each wait. An operation either takes place or has no effect.
//
// To Go the unwind is a panic whose value matches [ErrCanceled]. Recovering does
// not end it; to catch real panics use [Contained]. [Fiber.Shield] and
// [Fiber.Graceful] hold a cancel back. [Fiber.Context] and [Fiber.WithContext]
// translate to and from contexts.
//
// # Events
//
// An [Event] is an operation as a value. [Choose] and [Fiber.Select] carry out
// exactly one of several, and [Wrap], [Guard] and [WithNack] build new events
// from old. [Chan], [Gate], [Future], [Semaphore] and [Mutex] work across
// workers, and all but the last offer events.
//
// Plain goroutines hand work to fibers through package
// [github.com/brew/brew/inbox].
//
// # Limits
//
// A fiber must not park while it holds a [sync.Mutex], which another fiber of
// its worker may need. Nor may it use brew after [runtime.LockOSThread]: even a
// call that does not park may visit another stack, which Go then treats as a
// fatal error. The brewvet command finds these mistakes, and blocking calls.
package brew

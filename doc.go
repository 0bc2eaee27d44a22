// Package brew runs fibers: light tasks that belong to a scope, share state
// without locks, and are cancelled and cleaned up for certain.
//
// # Fibers and workers
//
// [Run] starts a worker and its first fiber. A worker runs one fiber at a time,
// in FIFO order. It switches to another fiber only when the running one parks,
// which means that it waits for something.
//
// Only a call that takes the current [*Fiber] can park it. No other fiber of the
// worker runs between two such calls. The fibers of one worker can therefore
// share maps and slices without locks.
//
// The price is that one worker uses one core, and that a call which blocks
// without taking the fiber freezes the whole worker. Hand such calls to
// [Blocking]. Start CPU-bound work with [Thread], which gives a child a worker of
// its own.
//
// Some calls have a twin for plain goroutines, whose name ends in Context:
// [Gate.Wait] parks a fiber, and [Gate.WaitContext] blocks a goroutine.
//
// # Scopes
//
// A scope owns the children that are started in it and the cleanups that are
// deferred in it. The body of each fiber is a scope. Calls such as [Fiber.Scope]
// and [Timeout] open a nested one.
//
// When a scope exits, it joins each child and runs each cleanup, newest first. If
// an error, a panic or a cancel caused the exit, the scope first cancels its
// children. No child outlives its scope.
//
// # Starting children
//
// The ways to start a child differ in what the child's failure does:
//
//   - With [Fiber.Go], the failure cancels the scope and its other children at
//     once, as in errgroup.
//   - With [Fiber.Brew], the failure stops only that child. The scope reports it
//     on exit.
//   - With [Start], the failure goes to [Child.Join]. If you never join the
//     child, the scope reports the failure on exit.
//   - [Group.Go] is like Start, and not like Fiber.Go: the failure cancels
//     nothing, and is a result that you collect from the [Group].
//
// [Map] and [Race] cover two common uses of many children.
//
// # Cancellation
//
// A cancel is aimed at a scope. The fiber sees the cancel when it parks inside
// that scope, and the call that parked does not return. Instead the fiber unwinds
// to the scope, running its deferred calls and cleanups. So there is no context
// to pass down, and no error to check after each wait. An operation either takes
// place or has no effect.
//
// To Go code, the unwind is a panic whose value matches [ErrCanceled]. Recovering
// from that panic does not end the cancel, so catch real panics with [Contained].
// [Fiber.Shield] and [Fiber.Graceful] hold a cancel back.
//
// # Ordinary Go code
//
// Ordinary Go code expects a cancel to be an error and an ended context. So
// [Blocking], which runs such code, returns the error and does not unwind.
// [Fiber.Context] gives a scope's cancel to a context, and [Fiber.WithContext]
// does the reverse. [Fiber.Finally] commits or rolls back by how a scope ended.
// [RecvFrom] and [SendTo] park on Go's own channels.
//
// Plain goroutines hand work to fibers through package
// [github.com/brew/brew/inbox].
//
// # Events
//
// An [Event] is an operation as a value. [Choose] and [Fiber.Select] carry out
// exactly one of several events. [Wrap], [Guard] and [WithNack] build new events
// from old ones.
//
// [Chan], [Gate], [Future] and [Semaphore] offer events. They work across
// workers, and so does [Mutex].
//
// # Limits
//
// A fiber must not park while it holds a [sync.Mutex], because another fiber of
// its worker may need that lock.
//
// Go's runtime ends the process if a fiber switches stacks while it is tied to
// its thread. A fiber is tied after [runtime.LockOSThread], and inside a callback
// from C. Make no brew call in either place, because even a call that does not
// park may visit another stack.
//
// The brewvet command finds blocking calls, parks under a lock, and locked
// threads.
package brew

// Package inbox has the bounded queues through which plain goroutines, such as HTTP
// handlers and callbacks, hand work to fibers.
//
// An [Inbox] carries items one way. [Inbox.Post] never waits: when the inbox is full, its
// [WhenFull] policy says which item is dropped. The four Send methods wait for room instead.
//
// A [Calls] carries requests that get an answer. [Calls.Serve] answers them on child fibers.
//
// An item that an inbox has accepted is never lost in silence. It is either received or
// passed to the OnDrop function, exactly once. After Close or Fail, the receiver still gets
// the items that are queued. Abort drops them.
//
// All methods are safe across workers and goroutines.
package inbox

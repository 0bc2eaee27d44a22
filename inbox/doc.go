// Package inbox is the bounded door through which plain goroutines, such as HTTP
// handlers and callbacks, hand work to fibers.
//
// An [Inbox] carries items one way. [Inbox.Post] never waits: when the inbox is
// full, its [WhenFull] policy says which item is dropped. The four Send methods
// wait for room instead. A [Calls] carries requests that get an answer, and
// [Calls.Serve] answers them on child fibers.
//
// Every accepted item is received or passed to the OnDrop function, exactly
// once. Close and Fail let the receiver drain what is queued; Abort does not.
// All methods are safe across workers and goroutines.
package inbox

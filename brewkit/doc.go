// Package brewkit holds the parts that most services need, built on the public
// API of brew alone.
//
//   - Calls to other systems: [Retry], [Hedge], [Throttle] and [Flight].
//   - Shared state: [Shards], [RWMutex], [Watch] and [Topic].
//
// Everything here is safe across workers. As in package brew, a cancel unwinds
// from a call that parks, and misuse panics with an error that matches
// [brew.ErrMisuse].
package brewkit

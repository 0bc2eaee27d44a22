// Package brewhttp connects fibers to net/http.
//
// There are two ways to run a handler on a fiber. Both give an [http.Handler],
// which mounts on any mux and under any middleware.
//
//   - [Handle] gives each request a worker of its own. Requests use every core,
//     and there is no queue to size. Most services should start here.
//   - A [Bridge] passes requests through a bounded queue to a worker that you
//     run. Its handlers share state without locks, and it answers 503 under
//     overload.
//
// [Serve] runs an [http.Server] on a fiber, and shuts it down gracefully when the
// fiber is cancelled. [Do] sends a request from a fiber. [Debug] serves a page
// that shows the fibers of the program.
//
// Reading a body, writing and flushing park the fiber, so a slow peer never holds
// up the worker. These calls stand under ordinary Go code, such as a JSON decoder,
// so they return a cancel as an error and do not unwind.
package brewhttp

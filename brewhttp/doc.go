// Package brewhttp runs HTTP handlers on fibers.
//
// A [Bridge] is a bounded queue from net/http to a worker. [Bridge.Handler] turns
// a function that takes a fiber into an [http.Handler], for any mux and under any
// middleware, and [Bridge.Serve] runs the requests. Handlers that one worker
// serves share state without locks.
//
// A request that finds the queue full is answered 503 at once, so overload costs
// neither memory nor latency. A client that leaves cancels its handler.
//
// Reading the body, writing and flushing park the handler's fiber, so a slow
// client never holds up the worker. Like any park, each of them may let other
// fibers run, and may unwind a cancelled handler.
//
// [Debug] serves a page that shows the fibers of the program.
package brewhttp

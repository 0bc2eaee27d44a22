// Package brewnet gives fibers TCP, Unix and UDP sockets. A call that must wait
// parks its fiber and leaves the worker free, and a cancel interrupts it.
//
// On Linux each worker polls its own sockets with epoll. Elsewhere, and for
// whatever is adopted from another package, such as a TLS connection, the same
// calls run on helper goroutines. Under package brewtest, [Listen], [Dial] and
// [ListenPacket] use a network in memory.
//
// Errors are those of package net: [io.EOF], or a [*net.OpError] that may match
// [net.ErrClosed], [os.ErrDeadlineExceeded] or an error of the system.
//
// A socket belongs to its caller, not to a scope or a worker. Any fiber may use
// it, and it stays open until somebody closes it. Close and the deadline setters
// never wait, and work from plain goroutines too.
package brewnet

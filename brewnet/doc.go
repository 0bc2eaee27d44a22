// Package brewnet gives fibers TCP, Unix, UDP and TLS sockets. A call that must
// wait parks its fiber, so the worker runs other fibers meanwhile. A cancel or a
// timeout interrupts the wait.
//
// A server calls [Listen] or [ListenTLS], and then [Listener.Serve]. A client
// calls [Dial] or [DialTLS]. [Conn.Stream] lets code such as bufio use a
// connection, and an [Outbox] sends many small messages with one system call.
//
// Errors are those of package net: [io.EOF], or a [*net.OpError] that may match
// [net.ErrClosed], [os.ErrDeadlineExceeded] or an error of the system.
//
// A socket belongs to its caller, not to a scope or a worker, so any fiber may use
// it. Close and the deadline setters never wait, and plain goroutines may call
// them too. As in package net, the garbage collector closes a socket that nobody
// refers to.
//
// On Linux each worker polls its own sockets with epoll. On other systems, and for
// sockets given to [Adopt], each call runs on a goroutine while the fiber parks.
// Under package brewtest, sockets belong to a simulated network in memory.
// [StdListen] and [StdDialer] put libraries such as net/http on that network too.
package brewnet

package brewnet

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/poll"
)

// Package net opens a socket, and the workers' own pollers take it over.
var (
	takeStream   = poll.TakeStream
	takeAcceptor = poll.TakeAcceptor
	takePackets  = poll.TakePackets
)

// systemConnectionErrors are the connectionErrors that not every system has.
var systemConnectionErrors = []syscall.Errno{syscall.ENONET, syscall.ENOSR}

// mayLinger reports whether Close would wait for unsent data, after SetLinger.
func mayLinger(c *net.TCPConn) (lingers bool) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed socket does not linger
			linger, err := unix.GetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER)
			lingers = err == nil && linger.Onoff != 0 && linger.Linger != 0
		})
	}
	return lingers
}

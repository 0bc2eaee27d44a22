//go:build !linux

package brewnet

import (
	"net"
	"syscall"

	"github.com/brew/brew/internal/poll"
)

// Package net opens a socket, and it is adopted.
var (
	takeStream   = adoptStream
	takeAcceptor = func(l net.Listener) (poll.Acceptor, error) { return adoptAcceptor(l), nil }
	takePackets  = adoptPackets
)

// systemConnectionErrors are WSAECONNABORTED and WSAECONNRESET, on Windows.
var systemConnectionErrors = []syscall.Errno{10053, 10054}

// mayLinger assumes that Close could wait for unsent data, after SetLinger.
func mayLinger(*net.TCPConn) bool { return true }

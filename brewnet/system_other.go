//go:build !linux

package brewnet

import (
	"net"

	"github.com/brew/brew/internal/poll"
)

// Package net opens a socket, and helper goroutines wait on it.
var (
	takeStream   = adoptStream
	takeAcceptor = func(l net.Listener) (poll.Acceptor, error) { return adoptAcceptor(l), nil }
	takePackets  = adoptPackets
)

package brewnet

import "github.com/brew/brew/internal/poll"

// Package net opens a socket, and the workers' own pollers take it over.
var (
	takeStream   = poll.TakeStream
	takeAcceptor = poll.TakeAcceptor
	takePackets  = poll.TakePackets
)

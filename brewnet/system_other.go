//go:build !linux

package brewnet

// Package net opens a socket, and helper goroutines wait on it.
var (
	takeStream   = adoptStream
	takeAcceptor = adoptAcceptor
	takePackets  = adoptPackets
)

//go:build race

package poll

import "syscall"

// These calls tell the race detector which memory they touch, and that a write
// comes before the read that gets it, as those of package net do.

func receive(fd int, p []byte) (int, error) { return syscall.Read(fd, p) }
func send(fd int, p []byte) (int, error)    { return syscall.Write(fd, p) }

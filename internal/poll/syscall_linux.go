package poll

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// readyEvents fills events without waiting, and returns how many there are.
func readyEvents(epoll int, events []unix.EpollEvent) int {
	for {
		n, err := unix.EpollWait(epoll, events, 0)
		if err != unix.EINTR {
			return max(n, 0)
		}
	}
}

func receive(fd int, p []byte) (int, error) { return syscall.Read(fd, p) }
func send(fd int, p []byte) (int, error)    { return syscall.Write(fd, p) }

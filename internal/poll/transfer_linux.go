//go:build !race

package poll

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// briefTransfer is the most that the kernel copies so quickly that Go's scheduler
// need not be told of the call.
const briefTransfer = 64 << 10

// Unlike read and write, these calls bypass the kernel's file layer.

func receive(fd int, p []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }
func send(fd int, p []byte) (int, error)    { return transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL) }

func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, error) {
	var n uintptr
	var errno unix.Errno
	if data := unsafe.Pointer(unsafe.SliceData(p)); len(p) <= briefTransfer {
		n, _, errno = syscall.RawSyscall6(call, uintptr(fd), uintptr(data), uintptr(len(p)), flags, 0, 0)
	} else {
		n, _, errno = syscall.Syscall6(call, uintptr(fd), uintptr(data), uintptr(len(p)), flags, 0, 0)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

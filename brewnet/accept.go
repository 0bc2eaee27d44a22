package brewnet

import (
	"errors"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"github.com/brew/brew"
)

const (
	// How long Serve pauses after an error of Accept that should pass.
	firstBackoff = 5 * time.Millisecond
	lastBackoff  = time.Second

	// maxSkipped is how many connections in a row may fail before Serve pauses. A
	// listener that can only fail would otherwise keep a core busy.
	maxSkipped = 64
)

// shortages are the errors of Accept that pass once connections are closed.
var shortages = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM,
	10024, 10055, // WSAEMFILE and WSAENOBUFS, on Windows
}

// connectionErrors are the errors of Accept that concern only the connection that
// was next. Linux reports that connection's pending error: see accept(2).
var connectionErrors = append([]syscall.Errno{
	syscall.ECONNABORTED, syscall.ECONNRESET, syscall.EHOSTDOWN, syscall.EHOSTUNREACH,
	syscall.ENETDOWN, syscall.ENETRESET, syscall.ENETUNREACH, syscall.ENOPROTOOPT, syscall.ENOTCONN,
	syscall.EOPNOTSUPP, syscall.EPERM, syscall.EPROTO, syscall.ETIMEDOUT,
}, systemConnectionErrors...)

// acceptPatiently is Accept that tries again after the errors that pass.
func (l *Listener) acceptPatiently(f *brew.Fiber) (*Conn, error) {
	skipped, backoff := 0, firstBackoff
	for {
		conn, err := l.Accept(f)
		errno, _ := errors.AsType[syscall.Errno](err)
		concernsOne := slices.Contains(connectionErrors, errno)
		switch {
		case concernsOne && skipped < maxSkipped:
			skipped++
			continue
		case !concernsOne && !slices.Contains(shortages, errno) && !isTemporary(err):
			return conn, err
		case backoff == firstBackoff:
			core(f).Log(slog.LevelWarn, "brewnet: cannot accept for now", "err", err)
		}
		f.Select(brew.After(backoff).Into(nil), l.closed.Opened().Into(nil))
		backoff = min(2*backoff, lastBackoff)
	}
}

// isTemporary reports whether err asks for another try, as adopted listeners that
// were written for net/http do. A deadline that has passed stays so.
func isTemporary(err error) bool {
	var asks interface{ Temporary() bool }
	return err != nil && errors.As(err, &asks) && asks.Temporary() && !isTimeout(err)
}

package brewnet

import (
	"errors"
	"io"
	"net"
	"os"

	"github.com/brew/brew/internal/poll"
)

// errTorn is what a connection gives after a write was cancelled part-way.
var errTorn = errors.New("an earlier write was cancelled part-way; close the connection")

// describe returns err, which is not nil, as package net would: as it is if it is
// the end of the input or described already, and otherwise inside op.
func describe(err error, op net.OpError) error {
	if _, described := err.(*net.OpError); described || err == io.EOF { //nolint:errorlint // only the outermost counts
		return err
	}
	op.Err = err
	return &op
}

// streamFailure is failure for a connection.
func streamFailure(op string, s poll.Stream, err error) error {
	if err == nil {
		return nil
	}
	return failure(op, s.LocalAddr(), s.RemoteAddr(), err)
}

// failure describes the error, if any, of op on a socket. The remote address may
// be nil.
func failure(op string, local, remote net.Addr, err error) error {
	if err == nil {
		return nil
	}
	where := net.OpError{Op: op, Source: local, Addr: remote}
	if remote == nil {
		where = net.OpError{Op: op, Addr: local}
	}
	if local != nil {
		where.Net = local.Network()
	}
	return describe(err, where)
}

// isTimeout reports whether err is what a socket gives at its deadline.
func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, os.ErrDeadlineExceeded)
}

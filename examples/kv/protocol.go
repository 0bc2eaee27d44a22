package main

// Replies are written with redcon. Its readers set no limit on a command's size,
// so commands are read here.

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"
)

const (
	maxLineBytes    = 4 << 10
	maxCommandBytes = 1 << 20
	argOverhead     = 16 // what even an empty argument costs
)

type protocolError string

func (e protocolError) Error() string { return "Protocol error: " + string(e) }

const errTooLarge = protocolError("the command is larger than 1 MiB")

// readCommand reads an array of bulk strings, or a line of words as typed by hand.
func readCommand(in *bufio.Reader) (args []string, err error) {
	line, err := readLine(in)
	if err != nil || !strings.HasPrefix(line, "*") {
		return strings.Fields(line), err
	}
	count, err := parseLength(line, "*", maxCommandBytes/argOverhead)
	if err != nil {
		return nil, err
	}
	room := maxCommandBytes - count*argOverhead
	args = make([]string, 0, min(count, 8))
	for range count {
		arg, err := readBulk(in, room)
		if err != nil {
			return nil, err
		}
		room -= len(arg)
		args = append(args, arg)
	}
	return args, nil
}

func readBulk(in *bufio.Reader, limit int) (string, error) {
	line, err := readLine(in)
	if err != nil {
		return "", err
	}
	size, err := parseLength(line, "$", limit)
	if err != nil {
		return "", err
	}
	data := make([]byte, size+2)
	if _, err := io.ReadFull(in, data); err != nil {
		return "", err
	}
	if string(data[size:]) != "\r\n" {
		return "", protocolError("a string does not end where its length says")
	}
	return string(data[:size]), nil
}

func readLine(in *bufio.Reader) (string, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return "", protocolError("a line is longer than 4 KiB")
	}
	return strings.TrimRight(string(line), "\r\n"), err
}

func parseLength(line, prefix string, limit int) (int, error) {
	digits, ok := strings.CutPrefix(line, prefix)
	n, err := strconv.Atoi(digits)
	switch {
	case !ok || err != nil || n < 0:
		return 0, protocolError("expected " + prefix + " and a length")
	case n > limit:
		return 0, errTooLarge
	}
	return n, nil
}

// appendArray appends an array of n elements, and the first ones of them.
func appendArray(out []byte, n int, first ...string) []byte {
	out = redcon.AppendArray(out, n)
	for _, s := range first {
		out = redcon.AppendBulkString(out, s)
	}
	return out
}

package main

// Replies are written with redcon. Its readers set no limit on a command's size,
// so commands are read here.

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"
)

const (
	maxLineBytes    = 4 << 10
	maxCommandBytes = 1 << 20
	wordOverhead    = 16 // what even an empty word costs
	spaces          = " \t\r\n"
)

type protocolError string

func (e protocolError) Error() string { return "ERR Protocol error: " + string(e) }

const errTooLarge = protocolError("the command is larger than 1 MiB")

// readCommand appends a command to words: an array of bulk strings, or a typed line.
func readCommand(in *bufio.Reader, words []string, scratch []byte) ([]string, error) {
	line, err := readLine(in)
	if err != nil {
		return nil, err
	}
	if line[0] != '*' {
		return splitLine(string(line), words)
	}
	count, ok := parseLength(line)
	switch {
	case !ok:
		return nil, protocolError("invalid multibulk length")
	case count > maxCommandBytes/wordOverhead:
		return nil, errTooLarge
	}
	room := maxCommandBytes - count*wordOverhead
	for range count {
		word, err := readBulk(in, room, scratch)
		if err != nil {
			return nil, err
		}
		room -= int64(len(word))
		words = append(words, word)
	}
	return words, nil
}

func readBulk(in *bufio.Reader, limit int64, scratch []byte) (string, error) {
	line, err := readLine(in)
	if err != nil {
		return "", err
	}
	size, ok := parseLength(line)
	switch {
	case line[0] != '$':
		return "", protocolError("expected '$', got '" + string(line[:1]) + "'")
	case !ok || size < 0:
		return "", protocolError("invalid bulk length")
	case size > limit:
		return "", errTooLarge
	}
	data := slices.Grow(scratch, int(size)+2)[:size+2]
	if _, err := io.ReadFull(in, data); err != nil {
		return "", err
	}
	if string(data[size:]) != "\r\n" {
		return "", protocolError("a string does not end where its length says")
	}
	return string(data[:size]), nil
}

func readLine(in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, protocolError("a line is longer than 4 KiB")
	}
	return line, err
}

func parseLength(line []byte) (int64, bool) {
	return parseInt(string(bytes.TrimSuffix(line[1:], []byte("\r\n"))))
}

// parseInt accepts only a number's own spelling, as Redis does: not +5, 05 or -0.
func parseInt(s string) (int64, bool) {
	n, err := strconv.ParseInt(s, 10, 64)
	return n, err == nil && (s == "0" || strings.TrimPrefix(s, "-")[0] >= '1')
}

// A quoted word is a bare part, often empty, and then a part in double or in single quotes.
var (
	quotedWord = regexp.MustCompile(`^([^"']*)(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\+[^\\])*)')\s`)
	escape     = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|.)`)
)

// splitLine appends the words of a line, which ends in a newline.
func splitLine(line string, words []string) ([]string, error) {
	for {
		if line = strings.TrimLeft(line, spaces); line == "" {
			return words, nil
		}
		if end := strings.IndexAny(line, spaces+`"'`); strings.IndexByte(spaces, line[end]) >= 0 { // most words have no quotes
			words, line = append(words, line[:end]), line[end:]
			continue
		}
		parts := quotedWord.FindStringSubmatch(line)
		if parts == nil {
			return nil, protocolError("unbalanced quotes in request")
		}
		words = append(words, parts[1]+escape.ReplaceAllStringFunc(parts[2], unescape)+strings.ReplaceAll(parts[3], `\'`, "'"))
		line = line[len(parts[0]):]
	}
}

func unescape(sequence string) string {
	if text, err := strconv.Unquote(`"` + sequence + `"`); err == nil && strings.Contains("abnrtx", sequence[1:2]) {
		return text
	}
	return sequence[1:]
}

// appendArray appends an array of n elements, and the first ones of them.
func appendArray(out []byte, n int, first ...string) []byte {
	out = redcon.AppendArray(out, n)
	for _, s := range first {
		out = redcon.AppendBulkString(out, s)
	}
	return out
}

package sockets

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func echo(f *brew.Fiber, conn *brewnet.Conn) error {
	stream := conn.Stream(f)
	json.NewDecoder(bufio.NewReader(stream)).Decode(nil)
	helpers.ReadLine(stream)
	_, err := io.Copy(stream, stream)
	return err
}

func ownStream(f *brew.Fiber, raw net.Conn) {
	conn, _ := brewnet.Adopt(f, raw)
	f.Defer(func() { conn.Close() })
	f.Brew(func(f *brew.Fiber) error {
		bufio.NewScanner(conn.Stream(f)).Scan()
		return nil
	})
}

func stopsTheServer(f *brew.Fiber, l *brewnet.Listener) {
	defer l.Close()
	f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, echo) })
	f.Sleep(1)
}

func response(f *brew.Fiber, conn *brewnet.Conn) {
	response, _ := http.ReadResponse(bufio.NewReader(conn.Stream(f)), nil)
	io.ReadAll(response.Body)
}

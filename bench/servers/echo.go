//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"syscall"

	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func serveOnFibers(t trial, listening chan<- int) error {
	return serveOnBrew(t, listening, func(f *brew.Fiber, conn *brewnet.Conn) error {
		converse(t.Work, conn.Stream(f))
		return nil
	})
}

// serveWhenReadable has a fiber and a buffer only for a connection with input.
func serveWhenReadable(t trial, listening chan<- int) error {
	buffers := sync.Pool{New: func() any { return new([bufferSize]byte) }}
	var handle func(*brew.Fiber, *brewnet.Conn) error
	handle = func(f *brew.Fiber, conn *brewnet.Conn) error {
		buffer := buffers.Get().(*[bufferSize]byte)
		defer buffers.Put(buffer)
		if !answerInput(f, conn, t.Work, buffer[:]) {
			return nil
		}
		return brewnet.WhenReadable(handle)
	}
	return serveOnBrew(t, listening, func(*brew.Fiber, *brewnet.Conn) error { return brewnet.WhenReadable(handle) })
}

// answerInput reads until it has answered all that it has read, and reports
// whether the connection is still good.
func answerInput(f *brew.Fiber, conn *brewnet.Conn, work string, buffer []byte) bool {
	for held := 0; held < len(buffer); {
		n, err := conn.Read(f, buffer[held:])
		if err != nil {
			return false
		}
		input := buffer[:held+n]
		for reply, used := answer(work, input); used > 0; reply, used = answer(work, input) {
			if _, err := conn.Write(f, reply); err != nil {
				return false
			}
			if input = input[used:]; len(input) == 0 {
				return true
			}
		}
		held = copy(buffer, input)
	}
	return false
}

func serveOnBrew(t trial, listening chan<- int, handle func(*brew.Fiber, *brewnet.Conn) error) error {
	return brew.Run(context.Background(), func(f *brew.Fiber) error {
		listener, err := listenOnBrew(f, t.Work)
		if err != nil {
			return err
		}
		for range t.Cores {
			f.Go(func(f *brew.Fiber) error { return listener.Serve(f, t.Conns, handle) }, brew.Thread())
		}
		listening <- portOf(listener.Addr()) //brewvet:ignore the listener is served by other workers
		return nil
	})
}

func listenOnBrew(f *brew.Fiber, work string) (*brewnet.Listener, error) {
	if work == tlsWork {
		return brewnet.ListenTLS(f, "tcp", anyPort, tlsConfig())
	}
	return brewnet.Listen(f, "tcp", anyPort)
}

func serveOnGoroutines(t trial, listening chan<- int) error {
	return serveOnNet(t, listening, func(conn net.Conn) { converse(t.Work, conn) })
}

func serveOnNet(t trial, listening chan<- int, handle func(net.Conn)) error {
	listener, err := listenOnNet()
	if err != nil {
		return err
	}
	if t.Work == tlsWork {
		listener = tls.NewListener(listener, tlsConfig())
	}
	listening <- portOf(listener.Addr())
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

func listenOnNet() (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // like the others
	return config.Listen(context.Background(), "tcp", anyPort)
}

func serveOnGnet(t trial, listening chan<- int) error {
	return gnet.Run(&gnetServer{work: t.Work, listening: listening}, "tcp://"+anyPort,
		gnet.WithNumEventLoop(t.Cores), gnet.WithLogger(quietLogger{logging.GetDefaultLogger()}))
}

// quietLogger keeps gnet's greeting out of the answers on standard output.
type quietLogger struct{ logging.Logger }

func (quietLogger) Infof(string, ...any) {}

type gnetServer struct {
	gnet.BuiltinEventEngine
	work      string
	listening chan<- int
}

// OnBoot finds the port, which gnet tells only through a copy of its socket.
func (s *gnetServer) OnBoot(engine gnet.Engine) gnet.Action {
	fd, err := engine.Dup()
	check(err)
	defer syscall.Close(fd)
	name, err := syscall.Getsockname(fd)
	check(err)
	s.listening <- name.(*syscall.SockaddrInet4).Port
	return gnet.None
}

func (s *gnetServer) OnTraffic(conn gnet.Conn) gnet.Action {
	for conn.InboundBuffered() > 0 {
		input, _ := conn.Peek(-1) // never more than there is
		reply, used := answer(s.work, input)
		if used == 0 {
			break
		}
		if _, err := conn.Write(reply); err != nil {
			return gnet.Close
		}
		_, _ = conn.Discard(used) // likewise
	}
	return gnet.None
}

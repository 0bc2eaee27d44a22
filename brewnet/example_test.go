package brewnet_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func run(main func(*brew.Fiber) error) {
	if err := brew.Run(context.Background(), main); err != nil {
		log.Fatal(err)
	}
}

func echo(f *brew.Fiber, conn *brewnet.Conn) error {
	buffer := make([]byte, 4096)
	_, err := io.CopyBuffer(conn.Stream(f), conn.Stream(f), buffer)
	return err
}

func greet(f *brew.Fiber, address string) error {
	conn, err := brewnet.Dial(f, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(f, []byte("hello\n")); err != nil {
		return err
	}
	line, err := bufio.NewReader(conn.Stream(f)).ReadString('\n')
	fmt.Print(line)
	return err
}

func Example() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1000, echo) })
		f.Defer(func() { listener.Close() })
		return greet(f, listener.Addr().String())
	})
	// Output: hello
}

// One listener can be served by a worker on every core.
func ExampleListener_Serve_everyCore() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		for range runtime.GOMAXPROCS(0) {
			f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1000, echo) }, brew.Thread())
		}
		f.Defer(func() { listener.Close() })
		return greet(f, listener.Addr().String())
	})
	// Output: hello
}

// On a cancel the server stops listening, and its handlers get time to finish.
func ExampleListener_Serve_graceful() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := f.Go(func(f *brew.Fiber) error {
			return f.Graceful(5*time.Second, func() { listener.Close() }, func() error {
				return listener.Serve(f, 1000, echo)
			})
		})
		defer server.Cancel()
		return greet(f, listener.Addr().String())
	})
	// Output: hello
}

func echoOnce(f *brew.Fiber, conn *brewnet.Conn) error {
	buffer := make([]byte, 4096) // or one from a pool
	n, err := conn.Read(f, buffer)
	if err != nil {
		return nil // the client has left
	}
	if _, err := conn.Write(f, buffer[:n]); err != nil {
		return err
	}
	return brewnet.WhenReadable(echoOnce)
}

// Between requests, a connection of this server has no fiber and no buffer.
func ExampleWhenReadable() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 100_000, echoOnce) })
		f.Defer(func() { listener.Close() })
		return greet(f, listener.Addr().String())
	})
	// Output: hello
}

func ExampleListener_Accept() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		f.Go(brew.Bind(greet, listener.Addr().String()))

		conn, err := listener.Accept(f)
		if err != nil {
			return err
		}
		defer conn.Close()
		return echo(f, conn)
	})
	// Output: hello
}

// A read that times out takes nothing, and the connection stays good.
func ExampleConn_Read() {
	run(func(f *brew.Fiber) error {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		conn, err := brewnet.Adopt(f, ours)
		if err != nil {
			return err
		}
		defer conn.Close()

		buffer := make([]byte, 64)
		n, err := brew.Timeout(f, 10*time.Millisecond, func() (int, error) {
			return conn.Read(f, buffer)
		})
		fmt.Println(n, errors.Is(err, context.DeadlineExceeded))

		go fmt.Fprint(theirs, "late")
		n, err = conn.Read(f, buffer)
		fmt.Println(string(buffer[:n]))
		return err
	})
	// Output:
	// 0 true
	// late
}

// A client says that its request is complete, and reads the reply to the end.
func ExampleConn_CloseWrite() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1, echo) })
		f.Defer(func() { listener.Close() })

		conn, err := brewnet.Dial(f, "tcp", listener.Addr().String())
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := fmt.Fprint(conn.Stream(f), "all of it"); err != nil {
			return err
		}
		if err := conn.CloseWrite(f); err != nil {
			return err
		}
		reply, err := io.ReadAll(conn.Stream(f))
		fmt.Println(string(reply))
		return err
	})
	// Output: all of it
}

func ExampleListenPacket() {
	run(func(f *brew.Fiber) error {
		socket, err := brewnet.ListenPacket(f, "udp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer socket.Close()
		if _, err := socket.WriteTo(f, []byte("note to self"), socket.LocalAddr()); err != nil {
			return err
		}
		buffer := make([]byte, 1500)
		n, from, err := socket.ReadFrom(f, buffer)
		if err != nil {
			return err
		}
		fmt.Println(string(buffer[:n]), from.String() == socket.LocalAddr().String())
		return nil
	})
	// Output: note to self true
}

// A room sends each line to all its members. They share a worker, so it needs no lock.
type room map[*brewnet.Conn]*brewnet.Outbox

func (members room) join(f *brew.Fiber, conn *brewnet.Conn) error {
	members[conn] = brewnet.NewOutbox(f, conn, 64<<10)
	defer delete(members, conn)
	lines := bufio.NewScanner(conn.Stream(f))
	for lines.Scan() {
		line := []byte(lines.Text() + "\n")
		for member, outbox := range members {
			if !outbox.Post(f, line) {
				member.Close() // too far behind
			}
		}
	}
	return lines.Err()
}

func ExampleOutbox() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1000, room{}.join) })
		f.Defer(func() { listener.Close() })
		return greet(f, listener.Addr().String())
	})
	// Output: hello
}

// The same code runs on the simulated network under package brewtest.
func ExampleStdListen() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.StdListen(f, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: http.NotFoundHandler()}
		go func() { _ = server.Serve(listener) }() // until the Close
		f.Defer(func() { server.Close() })
		client := &http.Client{Transport: &http.Transport{DialContext: brewnet.StdDialer(f)}}

		return f.Blocking(func(context.Context) error {
			response, err := client.Get("http://" + listener.Addr().String())
			if err != nil {
				return err
			}
			fmt.Println(response.Status)
			return response.Body.Close()
		})
	})
	// Output: 404 Not Found
}

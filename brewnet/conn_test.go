package brewnet_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

func TestBothEndsAgreeOnTheAddresses(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		testkit.Equal(t, client.LocalAddr().String(), server.RemoteAddr().String())
		testkit.Equal(t, client.RemoteAddr().String(), server.LocalAddr().String())
		testkit.Equal(t, server.RemoteAddr().(*net.TCPAddr).IP.IsLoopback(), true)
	})
}

func TestUnixStream(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		name := t.socketPath()
		for range 2 { // Close frees the name
			l := must(t.listen(f, "unix", name))
			testkit.Equal(t, l.Addr().String(), name)
			client, server := t.connect(f, l), closing(f, must(l.Accept(f)))
			testkit.NoError(t, l.Close())
			done := start(f, echo, server)
			t.echoes(f, client)
			testkit.NoError(t, client.CloseWrite(f))
			testkit.NoError(t, done())
			testkit.Equal(t, server.RemoteAddr().Network(), "unix")
		}
	})
}

func TestEmptyReadAndWriteReturnAtOnce(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.send(f, client, "")
		n, err := server.Read(f, nil)
		testkit.Equal(t, n, 0)
		testkit.NoError(t, err)
	})
}

func TestHalfClose(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.send(f, client, "request")
		testkit.NoError(t, client.CloseWrite(f))
		t.expectEnd(f, server, "request")
		testkit.Equal(t, readByte(f, server), io.EOF)
		_, err := client.Write(f, []byte("more"))
		t.failed(err, "write", syscall.EPIPE)

		t.send(f, server, "reply")
		testkit.NoError(t, server.Close())
		t.expectEnd(f, client, "reply")
	})
}

// One edge then announces both, and the short read must not wait for another.
func TestDataThatArrivesWithTheClose(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for _, parked := range []bool{true, false} {
			client, server := t.pair(f)
			if parked {
				t.timesOut(f, func() error { return readByte(f, server) })
			}
			t.send(f, client, "last words")
			client.Close()
			t.settle(f)
			t.expectEnd(f, server, "last words")
		}
	})
}

func TestClosingWithUnreadDataResetsThePeer(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.send(f, client, "ab")
		t.expect(f, server, "a")
		read := start(f, readByte, client)
		t.settle(f)
		server.Close()
		t.failed(read(), "read", syscall.ECONNRESET)
		if err := writeFlood(f, client); !isBroken(err) {
			t.Errorf("a write after the reset gave %v", err)
		}
	})
}

func TestParkedWriteHearsOfAReset(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		write := start(f, writeFlood, client)
		t.settle(f)
		server.Close()
		if err := write(); !isBroken(err) {
			t.Errorf("the write gave %v", err)
		}
	})
}

func isBroken(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

func TestCloseWakesWhoeverIsParked(t *testing.T) {
	closers := map[string]func(*brew.Fiber, *brewnet.Conn){
		"fiber":     func(_ *brew.Fiber, c *brewnet.Conn) { c.Close() },
		"goroutine": func(_ *brew.Fiber, c *brewnet.Conn) { go c.Close() },
		"thread": func(f *brew.Fiber, c *brewnet.Conn) {
			f.Go(func(*brew.Fiber) error { return c.Close() }, brew.Thread())
		},
	}
	for name, closeFrom := range closers {
		t.Run(name, func(t *testing.T) {
			on(t, allPaths, func(t *rig, f *brew.Fiber) {
				client, _ := t.pair(f)
				reads := []func() error{start(f, readByte, client), start(f, readByte, client, brew.Thread())}
				writes := []func() error{start(f, writeFlood, client), start(f, writeFlood, client)}
				t.settle(f)
				closeFrom(f, client)
				for i := range 2 {
					t.failed(reads[i](), "read", net.ErrClosed)
					t.failed(writes[i](), "write", net.ErrClosed)
				}
			})
		})
	}
}

func TestEveryCallOnAClosedConnSaysSo(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, _ := t.pair(f)
		t.timesOut(f, func() error { return writeFlood(f, client) })
		testkit.NoError(t, client.Close())
		t.failed(readByte(f, client), "read", net.ErrClosed)
		t.failed(writeFlood(f, client), "write", net.ErrClosed)
		t.failed(client.CloseWrite(f), "close", net.ErrClosed)
		t.failed(client.SetDeadline(time.Now()), "set", net.ErrClosed)
		t.failed(client.Close(), "close", net.ErrClosed)
	})
}

// The kernel gives the number of a closed descriptor to the next socket, here
// before the fiber that was parked on the old one has run.
func TestDescriptorReuse(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		for range 5 {
			_, old := t.connect(f, l), must(l.Accept(f))
			client := t.connect(f, l)
			t.send(f, client, "for the successor")
			stale := start(f, readByte, old)
			t.settle(f)

			old.Close()
			successor := closing(f, must(l.Accept(f)))
			t.failed(old.Close(), "close", net.ErrClosed)
			t.failed(writeFlood(f, old), "write", net.ErrClosed)
			t.failed(stale(), "read", net.ErrClosed)

			done := start(f, echo, successor)
			t.expect(f, client, "for the successor")
			t.echoes(f, client)
			client.Close()
			testkit.NoError(t, done())
		}
	})
}

func TestReadDeadline(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		deadline := time.Now().Add(t.moment)
		testkit.NoError(t, server.SetReadDeadline(deadline))
		err := readByte(f, server)
		t.failed(err, "read", os.ErrDeadlineExceeded)
		testkit.Equal(t, os.IsTimeout(err), true)
		testkit.Equal(t, time.Now().Before(deadline), false)

		t.send(f, client, "kept")
		t.settle(f)
		t.failed(readByte(f, server), "read", os.ErrDeadlineExceeded)
		t.send(f, server, "writes go on")
		testkit.NoError(t, server.SetReadDeadline(time.Time{}))
		t.expect(f, server, "kept")
	})
}

func TestDeadlineMovesUnderAParkedRead(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		testkit.NoError(t, server.SetDeadline(time.Now().Add(time.Hour)))
		read := start(f, readByte, server, brew.Thread())
		t.settle(f)
		testkit.NoError(t, server.SetDeadline(time.Unix(1, 0)))
		t.failed(read(), "read", os.ErrDeadlineExceeded)

		deadline := time.Now().Add(10 * t.moment)
		testkit.NoError(t, server.SetDeadline(deadline))
		read = start(f, readByte, server)
		f.Yield()
		testkit.NoError(t, server.SetDeadline(time.Time{}))
		brew.At(deadline.Add(t.moment)).Sync(f)
		t.send(f, client, "x")
		testkit.NoError(t, read())
	})
}

func TestWriteDeadlineSaysHowMuchWasWritten(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		testkit.NoError(t, client.SetWriteDeadline(time.Now().Add(t.moment)))
		n, err := client.Write(f, flood)
		t.failed(err, "write", os.ErrDeadlineExceeded)

		testkit.NoError(t, client.SetWriteDeadline(time.Time{}))
		f.Go(func(f *brew.Fiber) error {
			t.send(f, client, "end")
			return client.CloseWrite(f)
		})
		got := must(io.ReadAll(server.Stream(f)))
		testkit.Equal(t, string(got) == string(flood[:n])+"end", true)
	})
}

func TestFloodPassesThroughAFullBuffer(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		written := false
		f.Go(func(f *brew.Fiber) error {
			testkit.Equal(t, must(client.Write(f, t.bulk())), len(t.bulk()))
			written = true
			return client.CloseWrite(f)
		})
		t.settle(f)
		testkit.Equal(t, written, false)
		got := make([]byte, len(t.bulk()))
		must(io.ReadFull(server.Stream(f), got))
		testkit.Equal(t, bytes.Equal(got, t.bulk()), true)
		t.expectEnd(f, server, "")
	})
}

func TestWritesOfSeveralFibersDoNotMix(t *testing.T) {
	const size = 6 << 20
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		for i, placed := range []brew.ChildOption{{}, {}, brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				_, err := client.Write(f, bytes.Repeat([]byte{byte(i)}, size))
				return err
			}, placed)
		}
		t.settle(f)
		message := make([]byte, size)
		for range 3 {
			must(io.ReadFull(server.Stream(f), message))
			testkit.Equal(t, bytes.Count(message, message[:1]), size)
		}
	})
}

func TestCanceledReadKeepsTheDataAndTheDeadline(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.timesOut(f, func() error { return readByte(f, server) })
		t.send(f, client, "all here")
		t.expect(f, server, "all here")

		deadline := time.Now().Add(4 * t.moment)
		testkit.NoError(t, server.SetReadDeadline(deadline))
		_ = f.Timeout(t.moment, func() error { return readByte(f, server) }) // a stalled machine meets the deadline first
		t.failed(readByte(f, server), "read", os.ErrDeadlineExceeded)
		testkit.Equal(t, time.Now().Before(deadline), false)
	})
}

func TestCancelingOneReaderLeavesTheOther(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		other := start(f, readByte, server)
		t.timesOut(f, func() error { return readByte(f, server) })
		t.timesOut(f, func() error { return readByte(f, server) })
		t.send(f, client, "x")
		testkit.NoError(t, other())
	})
}

func TestCancelsThatRaceWithDataLoseNothing(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		want := flood[:40]
		f.Go(func(f *brew.Fiber) error {
			for i := range want {
				must(client.Write(f, want[i:i+1]))
				f.Sleep(t.moment / 20)
			}
			return nil
		}, brew.Thread())
		var got []byte
		for buffer := make([]byte, 8); len(got) < len(want); {
			n, _ := brew.Timeout(f, t.moment/20, func() (int, error) { return must(server.Read(f, buffer)), nil })
			got = append(got, buffer[:n]...)
		}
		testkit.EqualSlices(t, got, want)
	})
}

func TestWriteCanceledPartWayFailsLaterWrites(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		writer := f.Go(brew.Bind(writeFlood, client))
		t.expect(f, server, string(flood[:1]))
		writer.Cancel()
		_, err := writer.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)

		n, err := client.Write(f, []byte("next message"))
		testkit.Equal(t, n, 0)
		if err == nil || !strings.Contains(err.Error(), "cancelled part-way") {
			t.Errorf("the next write gave %v", err)
		}
		t.send(f, server, "reads go on")
		t.expect(f, client, "reads go on")
	})
}

func TestWriteCanceledBeforeItsFirstByteLeavesNoTrace(t *testing.T) {
	on(t, []path{systemPath, adoptedPath, memoryPath(2)}, func(t *rig, f *brew.Fiber) {
		// Unlike TCP, a Unix socket that is full stays so.
		l := closing(f, must(t.listen(f, "unix", t.socketPath())))
		client, server := t.connect(f, l), closing(f, must(l.Accept(f)))
		filled := 0
		for n := 1; n > 0; filled += n {
			testkit.NoError(t, client.SetWriteDeadline(time.Now().Add(5*t.moment)))
			n, _ = client.Write(f, flood)
		}
		testkit.NoError(t, client.SetWriteDeadline(time.Time{}))
		t.timesOut(f, func() error { return writeFlood(f, client) })

		must(io.CopyN(io.Discard, server.Stream(f), int64(filled)))
		t.send(f, client, "next message")
		t.expect(f, server, "next message")
	})
}

// The connection waits on each worker in turn, and outlives those of the threads.
func TestConnHandedToAnotherWorker(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			for readByte(f, c) == nil {
				f.Sleep(time.Millisecond)
				t.send(f, c, "!")
			}
			return nil
		}))
		ask := func(f *brew.Fiber, c *brewnet.Conn) error {
			t.send(f, c, "?")
			return readByte(f, c)
		}
		for range 3 {
			testkit.NoError(t, ask(f, client))
			testkit.NoError(t, start(f, ask, client, brew.Thread())())
		}
	})
}

func TestHandedConnDoesNotNeedItsFirstWorker(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		t.timesOut(f, func() error { return readByte(f, server) })
		done := make(chan error)
		f.Go(func(f *brew.Fiber) error {
			read := start(f, readByte, server)
			t.settle(f)
			t.send(f, client, "x")
			done <- read()
			return nil
		}, brew.Thread())
		testkit.NoError(t, <-done) // freezes this worker
	})
}

func TestReaderAndWriterOnDifferentWorkers(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, echo))
		want := t.bulk()
		f.Go(func(f *brew.Fiber) error {
			must(client.Write(f, want))
			return client.CloseWrite(f)
		}, brew.Thread())
		t.settle(f)
		testkit.Equal(t, bytes.Equal(must(io.ReadAll(client.Stream(f))), want), true)
	})
}

func TestBusyWorkerStillHearsOfItsSockets(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		f.Go(func(f *brew.Fiber) error {
			for {
				f.Yield()
			}
		}, brew.Daemon())
		t.echoes(f, t.connect(f, t.serve(f, 1, echo)))
	})
}

func TestReadInTheCleanupOfACanceledFiber(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		child := f.Go(func(f *brew.Fiber) error {
			farewell := func() {
				t.timesOut(f, func() error { return readByte(f, server) })
				t.send(f, server, "bye")
				testkit.NoError(t, readByte(f, server))
			}
			f.Defer(farewell)
			defer farewell()
			return readByte(f, server)
		})
		t.settle(f)
		child.Cancel()
		for range 2 {
			t.expect(f, client, "bye")
			t.send(f, client, "!")
		}
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
	})
}

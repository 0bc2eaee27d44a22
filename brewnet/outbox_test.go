package brewnet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func TestOutboxSendsByItself(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		out := brewnet.NewOutbox(f, server, 8)
		for range 2 {
			message := []byte("abc")
			testkit.Equal(t, out.Post(f, message), true)
			copy(message, "def")
			testkit.Equal(t, out.Post(f, message), true)
			testkit.Equal(t, out.Post(f, message), false)
			testkit.Equal(t, out.Post(f, []byte("gh")), true)
			testkit.Equal(t, out.Len(), 8)
			t.expect(f, client, "abcdefgh")
			testkit.NoError(t, out.Flush(f))
			testkit.Equal(t, out.Len(), 0)
		}
	})
}

// Each write to a datagram socket arrives by itself, which shows how many there were.
func TestOutboxMakesOneWriteForTheFibersThatAreReady(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		receiver := t.packetConn(f)
		out := brewnet.NewOutbox(f, closing(f, must(t.dial(f, "udp", receiver.LocalAddr().String()))), 64)
		for i := range 8 {
			f.Go(func(f *brew.Fiber) error {
				testkit.Equal(t, out.Post(f, fmt.Append(nil, i)), true)
				return nil
			})
		}
		t.expectPacket(f, receiver, "01234567")
	})
}

func TestOutboxesShareOneFiber(t *testing.T) {
	on(t, []path{systemPath, tlsPath}, func(t *rig, f *brew.Fiber) {
		var outboxes []*brewnet.Outbox
		for range 20 {
			_, server := t.pair(f)
			outboxes = append(outboxes, brewnet.NewOutbox(f, server, 64))
		}
		t.settle(f)
		before := brew.Stats().Total
		for _, out := range outboxes {
			out.Post(f, []byte("hello"))
		}
		f.Yield()
		for _, out := range outboxes {
			testkit.Equal(t, out.Len(), 0)
		}
		testkit.Equal(t, brew.Stats().Total.Started, before.Started+1)
	})
}

func TestOutboxKeepsMessagesWholeUnderBackPressure(t *testing.T) {
	const size, rounds = 300_000, 6
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		roomy, cramped := brewnet.NewOutbox(f, server, 2*size), brewnet.NewOutbox(f, server, size/2)
		writers := []func(*brew.Fiber, []byte) error{roomy.Write, roomy.Write, cramped.Write, func(f *brew.Fiber, p []byte) error {
			_, err := server.Write(f, p)
			return err
		}}
		for id, write := range writers {
			f.Go(func(f *brew.Fiber) error {
				for round := range rounds {
					testkit.NoError(t, write(f, bytes.Repeat([]byte{byte(id*rounds + round)}, size)))
					testkit.Equal(t, roomy.Len() <= 2*size, true)
				}
				return nil
			})
		}
		t.settle(f)
		next, message := make([]int, len(writers)), make([]byte, size)
		for range len(writers) * rounds {
			must(io.ReadFull(client.Stream(f), message))
			testkit.Equal(t, bytes.Count(message, message[:1]), size)
			id := int(message[0]) / rounds
			testkit.Equal(t, int(message[0])%rounds, next[id])
			next[id]++
		}
	})
}

func TestStalledPeerHoldsUpNoOtherOutbox(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		stalled, toStalled := t.pair(f)
		lively, toLively := t.pair(f)
		full, other := brewnet.NewOutbox(f, toStalled, len(t.bulk())), brewnet.NewOutbox(f, toLively, 8)
		full.Post(f, t.bulk())
		other.Post(f, []byte("hello"))
		t.expect(f, lively, "hello")
		t.timesOut(f, func() error { return full.Flush(f) })
		t.timesOut(f, func() error { return full.Write(f, t.bulk()) })

		got := make([]byte, len(t.bulk()))
		must(io.ReadFull(stalled.Stream(f), got))
		testkit.Equal(t, bytes.Equal(got, t.bulk()), true)
		testkit.NoError(t, full.Write(f, []byte("end")))
		t.expect(f, stalled, "end")
	})
}

func TestNormalExitFlushesAnOutbox(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		var out *brewnet.Outbox
		client := t.connect(f, t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			out = brewnet.NewOutbox(f, c, len(t.bulk())+8)
			f.Defer(func() { out.Post(f, []byte("bye")) })
			out.Post(f, t.bulk())
			return nil
		}))
		t.settle(f)
		testkit.Equal(t, string(must(io.ReadAll(client.Stream(f)))) == string(t.bulk())+"bye", true)
		testkit.Equal(t, out.Post(f, []byte("late")), false)
		testkit.Is(t, out.Write(f, []byte("late")), brew.ErrClosed)
		testkit.Is(t, out.Flush(f), brew.ErrClosed)
	})
}

func TestOutboxOfTheRootFiberIsFlushed(t *testing.T) {
	near, far := net.Pipe()
	received := make(chan []byte)
	go func() { received <- must(io.ReadAll(far)) }()
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		brewnet.NewOutbox(f, closing(f, must(brewnet.Adopt(f, near))), len(flood)).Post(f, flood)
		f.Yield() // its sender begins
		return nil
	}))
	testkit.Equal(t, len(<-received), len(flood))
}

func TestOnlyANormalExitWaitsForThePeer(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		for i, bodyErr := range []error{nil, io.ErrNoProgress} {
			limit := []time.Duration{5 * t.moment, time.Hour}[i]
			_, server := t.pair(f)
			var waiter func() error
			outer := f.Spawner()
			err := f.Timeout(limit, func() error {
				out := brewnet.NewOutbox(f, server, len(t.bulk()))
				out.Post(f, t.bulk())
				result, resolve := brew.NewFuture[struct{}]()
				must(outer.Go(f, func(f *brew.Fiber) error {
					resolve(struct{}{}, out.Flush(f))
					return nil
				}))
				waiter = func() error { _, err := result.Wait(f); return err }
				f.Yield()
				return bodyErr
			})
			if bodyErr == nil {
				testkit.Is(t, err, context.DeadlineExceeded)
			} else {
				testkit.Equal(t, err, bodyErr)
			}
			testkit.Is(t, waiter(), brew.ErrClosed)
			testkit.Equal(t, writeFlood(f, server) != nil, true) // it would follow half a message
		}
	})
}

func TestFailedScopeStillSendsWhatFits(t *testing.T) {
	on(t, []path{systemPath, tlsPath, memoryPath(5)}, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		testkit.Is(t, f.Scope(func() error {
			brewnet.NewOutbox(f, server, 64).Post(f, []byte("bad request"))
			return io.ErrNoProgress
		}), io.ErrNoProgress)
		t.send(f, server, "!")
		t.expect(f, client, "bad request!")
	})
}

func TestOutboxReportsAWriteErrorOnce(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for _, seen := range []bool{false, true} {
			_, server := t.pair(f)
			testkit.NoError(t, server.SetWriteDeadline(time.Unix(1, 0)))
			err := f.Scope(func() error {
				out := brewnet.NewOutbox(f, server, 64)
				for out.Post(f, nil) && out.Post(f, []byte("lost")) {
					t.settle(f)
				}
				testkit.Equal(t, out.Len(), 0)
				if seen {
					t.failed(out.Flush(f), "write", os.ErrDeadlineExceeded)
					t.failed(out.Write(f, nil), "write", os.ErrDeadlineExceeded)
				}
				return nil
			})
			testkit.Equal(t, errors.Is(err, os.ErrDeadlineExceeded), !seen)
			testkit.Equal(t, err == nil, seen)
		}
	})
}

func TestWriteErrorDoesNotTurnACancelIntoAFailure(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		_, server := t.pair(f)
		child := f.Go(func(f *brew.Fiber) error {
			defer server.Close()
			brewnet.NewOutbox(f, server, 64).Post(f, []byte("unsent"))
			return testkit.Forever(f)
		})
		child.Cancel()
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
		testkit.IsNot(t, err, net.ErrClosed)
	})
}

func TestCloseWakesTheWritersOfAnOutbox(t *testing.T) {
	on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
		_, server := t.pair(f)
		out := brewnet.NewOutbox(f, server, len(t.bulk()))
		out.Post(f, t.bulk())
		write := func(f *brew.Fiber, out *brewnet.Outbox) error { return out.Write(f, t.bulk()) }
		first, second := start(f, write, out), start(f, write, out)
		t.settle(f)
		server.Close()
		testkit.Equal(t, out.Post(f, nil), false)
		t.failed(first(), "write", net.ErrClosed)
		t.failed(second(), "write", net.ErrClosed)
	})
}

// Wherever a cancel lands, nothing hangs and the peer gets a prefix of what was written.
func TestOutboxUnderACancelAnywhere(t *testing.T) {
	want := flood[:600<<10]
	brewtest.Explore(t, func(f *brew.Fiber) error {
		l := closing(f, must(brewnet.Listen(f, "tcp", loopback)))
		client, server := closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String()))), must(l.Accept(f))
		f.Go(func(f *brew.Fiber) error {
			closing(f, server)
			out := brewnet.NewOutbox(f, server, len(want)/2)
			return errors.Join(out.Write(f, want[:len(want)/2]), out.Write(f, want[len(want)/2:]))
		})
		got, err := io.ReadAll(client.Stream(f))
		if !bytes.HasPrefix(want, got) || f.Cause() == nil && len(got) < len(want) {
			brewtest.Errorf(f, "got %d bytes, not all of them right", len(got))
		}
		return err
	}, brewtest.CancelAnywhere())
}

func TestOutboxMisuse(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		client, _ := t.pair(f)
		testkit.Misuse(t, "limit of 0", func() { brewnet.NewOutbox(f, client, 0) })
		testkit.Misuse(t, "NewOutbox was given nil", func() { brewnet.NewOutbox(f, nil, 1) })
		out := brewnet.NewOutbox(f, client, 1)
		f.Go(func(f *brew.Fiber) error {
			testkit.Misuse(t, "another worker", func() { out.Post(f, nil) })
			return nil
		}, brew.Thread())
	})
}

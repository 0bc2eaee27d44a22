package brewtest_test

// Programs whose bugs come from timers, Blocking and the network. Each has its fix.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/inbox"
)

const ms = time.Millisecond

// A buyer sees a seat, waits for the payment, and then takes the seat.
func checkThenAct(f *brew.Fiber, fixed bool) error {
	seats := 1
	buy := func(f *brew.Fiber, arrival time.Duration) error {
		f.Sleep(arrival)
		if seats == 0 {
			return nil
		}
		if fixed {
			seats--
			f.Sleep(3 * ms)
		} else {
			f.Sleep(3 * ms)
			seats--
		}
		if seats < 0 {
			return errors.New("the last seat was sold twice")
		}
		return nil
	}
	f.Go(brew.Bind(buy, 1*ms))
	f.Go(brew.Bind(buy, 8*ms))
	return nil
}

// A permit is released by the last statement, which a timeout skips.
func leakedPermit(f *brew.Fiber, fixed bool) error {
	pool := brew.NewSemaphore(1)
	_ = f.Timeout(20*ms, func() error {
		pool.Acquire(f)
		if fixed {
			f.Defer(pool.Release)
		}
		f.Sleep(4 * ms) // connect
		f.Sleep(8 * ms) // query
		if !fixed {
			pool.Release()
		}
		return nil
	})
	pool.Acquire(f)
	return nil
}

// A worker that is told to stop may do so though a job is still queued.
func stopOverWork(f *brew.Fiber, fixed bool) error {
	jobs := brew.NewChan[bool](3)
	stop := new(brew.Gate)
	done := 0
	worker := f.Go(func(f *brew.Fiber) error {
		either := brew.Choose[bool]
		if fixed {
			either = brew.Prefer[bool]
		}
		stopped := brew.Wrap(stop.Opened(), func(struct{}) bool { return false })
		for either(jobs.RecvEvent(), stopped).Sync(f) {
			f.Sleep(2 * ms)
			done++
		}
		return nil
	})
	for range 3 {
		jobs.Send(f, true)
	}
	f.Sleep(10 * ms)
	stop.Open()
	if _, err := worker.Join(f); err != nil || done != 3 {
		return errors.Join(err, fmt.Errorf("%d of 3 jobs were done", done))
	}
	return nil
}

// The answer to a question that timed out is taken for the answer to the next.
func staleReply(f *brew.Fiber, fixed bool) error {
	type question struct {
		n     int
		reply *brew.Chan[int]
	}
	questions := brew.NewChan[question](2)
	f.Brew(func(f *brew.Fiber) error {
		for q := range questions.All(f) {
			f.Sleep(6 * ms)
			q.reply.Send(f, q.n*q.n)
		}
		return nil
	}, brew.Daemon())

	reply := brew.NewChan[int](1)
	for n := 2; n <= 3; n++ {
		if fixed {
			reply = brew.NewChan[int](1)
		}
		questions.Send(f, question{n, reply})
		answer, err := brew.Timeout(f, 10*ms, func() (int, error) { return reply.RecvEvent().Sync(f), nil })
		if err == nil && answer != n*n {
			return fmt.Errorf("%d squared came back as %d", n, answer)
		}
	}
	return nil
}

// A charge that timed out may have gone through, and is made again.
func doubleCharge(f *brew.Fiber, fixed bool) error {
	payments := inbox.NewCalls[string, struct{}](4, inbox.DropNewest)
	charges := map[string]int{}
	f.Brew(func(f *brew.Fiber) error {
		return payments.Serve(f, 1, func(f *brew.Fiber, order string) (struct{}, error) {
			if !fixed || charges[order] == 0 {
				charges[order]++
			}
			f.Sleep(5 * ms) // write the receipt
			f.Sleep(5 * ms) // send it
			return struct{}{}, nil
		})
	}, brew.Daemon())

	for range 3 {
		if _, err := brew.Timeout(f, 18*ms, func() (struct{}, error) { return payments.Do(f, "order 7") }); err == nil {
			break
		}
	}
	if n := charges["order 7"]; n > 1 {
		return fmt.Errorf("the order was charged %d times", n)
	}
	return nil
}

// A cache is filled with what was read before an update invalidated it.
func staleCache(f *brew.Fiber, fixed bool) error {
	var database atomic.Int64
	database.Store(1)
	cached, generation := int64(0), 0
	err := f.Scope(func() error {
		f.Go(func(f *brew.Fiber) error {
			began := generation
			price, err := brew.Blocking(f, func(context.Context) (int64, error) { return database.Load(), nil })
			if !fixed || generation == began {
				cached = price
			}
			return err
		})
		f.Yield()
		err := f.Blocking(func(context.Context) error {
			database.Store(2)
			return nil
		})
		cached = 0
		generation++
		return err
	})
	if cached == 1 {
		return errors.New("the cache holds the old price for good")
	}
	return err
}

// Race is used to take an item from either of two queues, and takes from both.
func racedItem(f *brew.Fiber, fixed bool) error {
	queues := []*brew.Chan[string]{brew.NewChan[string](1), brew.NewChan[string](1)}
	for i, queue := range queues {
		f.Go(func(f *brew.Fiber) error {
			f.Sleep(time.Duration(2+4*i) * ms)
			queue.Send(f, "job")
			return nil
		})
	}
	take := func(f *brew.Fiber, queue *brew.Chan[string]) (string, error) { return queue.RecvEvent().Sync(f), nil }
	for range queues {
		if fixed {
			brew.Choose(queues[0].RecvEvent(), queues[1].RecvEvent()).Sync(f)
		} else if _, err := brew.Race(f, brew.BindValue(take, queues[0]), brew.BindValue(take, queues[1])); err != nil {
			return err
		}
	}
	return nil
}

// A client sleeps for long enough, usually, in place of waiting until all is ready.
func sleepForReadiness(f *brew.Fiber, fixed bool) error {
	var settings map[string]int
	loaded := new(brew.Gate)
	f.Go(func(f *brew.Fiber) error {
		err := f.Blocking(func(context.Context) error {
			time.Sleep(2 * ms) // read the file
			return nil
		})
		settings = map[string]int{}
		loaded.Open()
		return err
	})
	if fixed {
		loaded.Wait(f)
	} else {
		f.Sleep(10 * ms)
	}
	settings["requests"]++
	return nil
}

// A goroutine sends its result on a Go channel that nobody reads after a timeout.
func strandedSender(f *brew.Fiber, fixed bool) error {
	result := make(chan string)
	if fixed {
		result = make(chan string, 1)
	}
	go func() { result <- "page" }()
	_ = f.Timeout(10*ms, func() error {
		f.Sleep(6 * ms) // something else, meanwhile
		return f.Blocking(func(ctx context.Context) error {
			if ctx.Err() == nil {
				<-result
			}
			return ctx.Err()
		})
	})
	return nil
}

// withPeer runs client against a server that gives each connection to handle.
func withPeer(f *brew.Fiber, handle func(*brew.Fiber, *brewnet.Conn) error, client func(address string) error) error {
	listener, err := brewnet.Listen(f, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	f.Defer(func() { listener.Close() })
	f.Brew(func(f *brew.Fiber) error { return listener.Serve(f, 4, handle) }, brew.Daemon())
	return client(listener.Addr().String())
}

// One read is taken for one message.
func shortRead(f *brew.Fiber, fixed bool) error {
	const greeting = "HELLO 1.0"
	greet := func(f *brew.Fiber, conn *brewnet.Conn) error {
		_, err := conn.Write(f, []byte(greeting))
		return err
	}
	return withPeer(f, greet, func(address string) error {
		conn, err := brewnet.Dial(f, "tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		message := make([]byte, len(greeting))
		var n int
		if fixed {
			n, err = io.ReadFull(conn.Stream(f), message)
		} else {
			n, err = conn.Read(f, message)
		}
		if err == nil && string(message[:n]) != greeting {
			return fmt.Errorf("unknown greeting %q", message[:n])
		}
		return err
	})
}

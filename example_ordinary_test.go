package brew_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/brew/brew"
)

// A transaction stands for one of package database/sql.
type transaction struct{}

func (transaction) Commit() error {
	fmt.Println("committed")
	return nil
}

func (transaction) Rollback() error {
	fmt.Println("rolled back")
	return nil
}

// Finally commits only if nothing has failed, and a cancel counts as a failure.
func ExampleFiber_Finally() {
	transfer := func(f *brew.Fiber, work func() error) error {
		return f.Scope(func() error {
			var tx transaction
			f.Finally(func(err error) error {
				return f.Blocking(func(context.Context) error {
					if err != nil {
						return tx.Rollback()
					}
					return tx.Commit()
				})
			})
			return work()
		})
	}

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(transfer(f, func() error { return nil }))
		fmt.Println(transfer(f, func() error { return errors.New("no funds") }))
		fmt.Println(f.Timeout(time.Millisecond, func() error {
			return transfer(f, func() error {
				f.Sleep(time.Hour)
				return nil
			})
		}))
		return nil
	})
	// Output:
	// committed
	// <nil>
	// rolled back
	// no funds
	// rolled back
	// context deadline exceeded
}

// A cancel comes out of Blocking as an error, so the code after it still runs.
func ExampleBlocking_cancel() {
	query := func(ctx context.Context) error {
		<-ctx.Done()
		return io.ErrUnexpectedEOF // as a driver might report it
	}

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(f.Timeout(time.Millisecond, func() error {
			err := f.Blocking(query)
			fmt.Println(errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, context.DeadlineExceeded))
			return nil // the scope ends cancelled all the same
		}))
		return nil
	})
	// Output:
	// true true
	// context deadline exceeded
}

func ExampleAbandonable() {
	terminal, keyboard := io.Pipe()
	readLine := func(context.Context) (string, error) { return bufio.NewReader(terminal).ReadString('\n') } // ignores its context
	late := make(chan string)

	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		return f.Timeout(time.Millisecond, func() error {
			_, err := brew.Abandonable(f, readLine, func(line string) { late <- line })
			return err
		})
	})
	fmt.Println(err)

	fmt.Fprintln(keyboard, "tea") // readLine is still running
	fmt.Print("too late: ", <-late)
	// Output:
	// context deadline exceeded
	// too late: tea
}

// An iterator may open a scope. Its Yield is where it sees that scope's cancel.
func ExampleFiber_Timeout_iterator() {
	numbers := func(f *brew.Fiber, limit time.Duration) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			err := f.Timeout(limit, func() error {
				for n := 0; yield(n, nil); n++ {
					f.Yield()
				}
				return nil
			})
			if errors.Is(err, context.DeadlineExceeded) {
				yield(0, err)
			}
		}
	}

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for n, err := range numbers(f, time.Millisecond) {
			if err != nil {
				fmt.Println(err)
				break
			}
			f.Sleep(2 * time.Millisecond) // the iterator's timeout does not interrupt this
			fmt.Println("finished with", n)
		}
		return nil
	})
	// Output:
	// finished with 0
	// context deadline exceeded
}

func ExampleRecvFrom() {
	orders := make(chan string)
	go func() {
		orders <- "tea"
		close(orders)
	}()
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for {
			order, ok := brew.RecvFrom(f, orders)
			if !ok {
				return nil
			}
			fmt.Println(order)
		}
	})
	// Output: tea
}

func ExampleSendTo() {
	counter := make(chan string, 1)
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		brew.SendTo(f, counter, "tea")
		return f.Timeout(time.Millisecond, func() error {
			brew.SendTo(f, counter, "coffee") // there is no room, and the cancel sends nothing
			return nil
		})
	})
	fmt.Println(err)
	fmt.Println(<-counter, len(counter))
	// Output:
	// context deadline exceeded
	// tea 0
}

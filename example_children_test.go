package brew_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/brew/brew"
)

func ExampleFiber_Go() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := f.Scope(func() error {
			f.Go(func(f *brew.Fiber) error {
				defer fmt.Println("download stopped")
				f.Sleep(time.Hour)
				return nil
			})
			f.Go(func(*brew.Fiber) error { return errors.New("no such user") })
			return nil
		})
		fmt.Println(err)
		return nil
	})
	// Output:
	// download stopped
	// no such user
}

func ExampleFiber_Brew() {
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		f.Brew(func(f *brew.Fiber) error {
			f.Sleep(time.Millisecond)
			fmt.Println("mail sent all the same")
			return nil
		})
		f.Brew(func(*brew.Fiber) error { return errors.New("cache is down") })
		return nil
	})
	fmt.Println(err)
	// Output:
	// mail sent all the same
	// cache is down
}

func ExampleStart() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		quote := brew.Start(f, func(*brew.Fiber) (int, error) {
			fmt.Println("quoting")
			return 42, nil
		})
		fmt.Println("started") // starting a child does not switch to it
		fmt.Println(quote.Join(f))
		return nil
	})
	// Output:
	// started
	// quoting
	// 42 <nil>
}

func ExampleChild_Cancel() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		child := f.Go(func(f *brew.Fiber) error {
			fmt.Println("runs to its first park")
			f.Sleep(time.Hour)
			return nil
		})
		child.Cancel()
		_, err := child.Join(f)
		fmt.Println(err)
		return nil
	})
	// Output:
	// runs to its first park
	// brew: canceled
}

func ExampleChild_Done() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		report := brew.Start(f, func(*brew.Fiber) (string, error) { return "all is well", nil })
		if f.Select(report.Done().Into(nil), brew.After(time.Hour).Into(nil)) == 1 {
			report.Cancel()
		}
		fmt.Println(report.Join(f))
		return nil
	})
	// Output: all is well <nil>
}

func ExampleDaemon() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		lines := brew.NewChan[string](0)
		f.Go(func(f *brew.Fiber) error {
			defer fmt.Println("printer stopped")
			for line := range lines.All(f) {
				fmt.Println(line)
			}
			return nil
		}, brew.Daemon())
		f.Defer(func() { lines.Send(f, "goodbye") }) // newer, so the printer still runs
		return nil
	})
	// Output:
	// goodbye
	// printer stopped
}

func ExampleThread() {
	sum := func(_ *brew.Fiber, numbers []int) (total int, _ error) {
		for _, n := range numbers {
			total += n
		}
		return total, nil
	}
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		halves := brew.NewGroup[int](f)
		halves.Go(brew.BindValue(sum, []int{1, 2, 3}), brew.Thread())
		halves.Go(brew.BindValue(sum, []int{4, 5, 6}), brew.Thread())
		fmt.Println(halves.WaitAll(f))
		return nil
	})
	// Output: [6 15] <nil>
}

func ExampleBind() {
	greet := func(_ *brew.Fiber, name string) error {
		fmt.Println("hello,", name)
		return nil
	}
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		name := "tea"
		f.Go(brew.Bind(greet, name)) // a closure would see the later value
		name = "coffee"
		f.Go(brew.Bind(greet, name))
		return nil
	})
	// Output:
	// hello, tea
	// hello, coffee
}

func ExampleSpawner() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		background := f.Spawner()
		f.Go(func(f *brew.Fiber) error {
			defer fmt.Println("request answered")
			_, err := background.Brew(f, func(f *brew.Fiber) error {
				f.Sleep(time.Millisecond)
				fmt.Println("receipt mailed")
				return nil
			})
			return err
		})
		return nil
	})
	// Output:
	// request answered
	// receipt mailed
}

func ExampleGroup() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		g := brew.NewGroup[int](f)
		for _, text := range []string{"1", "two", "3"} {
			g.Go(func(*brew.Fiber) (int, error) { return strconv.Atoi(text) })
		}
		for result, ok := g.Next(f); ok; result, ok = g.Next(f) {
			fmt.Println(result.Index, result.Value, result.Err)
		}
		return nil
	})
	// Output:
	// 0 1 <nil>
	// 1 0 strconv.Atoi: parsing "two": invalid syntax
	// 2 3 <nil>
}

func ExampleMap() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		drinks := []string{"tea", "coffee", "cocoa"}
		loud, err := brew.Map(f, 2, drinks, func(f *brew.Fiber, drink string) (string, error) {
			f.Sleep(time.Millisecond)
			return strings.ToUpper(drink), nil
		})
		fmt.Println(loud, err)
		return nil
	})
	// Output: [TEA COFFEE COCOA] <nil>
}

func ExampleMapChan() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		in, out := brew.NewChan[int](3), brew.NewChan[int](0)
		for n := range 3 {
			in.Send(f, n+1)
		}
		in.Close()
		f.Go(func(f *brew.Fiber) error {
			return brew.MapChan(f, 2, in, out, func(_ *brew.Fiber, n int) (int, error) { return n * n, nil })
		})
		for square := range out.All(f) {
			fmt.Println(square)
		}
		return nil
	})
	// Output:
	// 1
	// 4
	// 9
}

func ExampleRace() {
	mirror := func(f *brew.Fiber, delay time.Duration) (time.Duration, error) {
		f.Sleep(delay)
		return delay, nil
	}
	broken := func(*brew.Fiber) (time.Duration, error) { return 0, errors.New("refused") }

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(brew.Race(f, broken, brew.BindValue(mirror, time.Hour), brew.BindValue(mirror, time.Millisecond)))
		return nil
	})
	// Output: 1ms <nil>
}

// Two dials can succeed together, and the connection that loses must be closed.
func ExampleRaceWith() {
	dial := func(_ *brew.Fiber, host string) (string, error) { return "connection to " + host, nil }
	hangUp := func(conn string) { fmt.Println("closing the", conn) }

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		conn, err := brew.RaceWith(f, hangUp, brew.BindValue(dial, "east"), brew.BindValue(dial, "west"))
		fmt.Println("using the", conn)
		return err
	})
	// Output:
	// closing the connection to west
	// using the connection to east
}

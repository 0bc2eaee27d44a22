package brew_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/brew/brew"
)

// sumLines feeds lines to four parsers, and adds up what they give.
func sumLines(f *brew.Fiber, lines []string) (sum int, err error) {
	texts, numbers := brew.NewChan[string](0), brew.NewChan[int](0)
	err = f.Scope(func() error {
		f.Go(func(f *brew.Fiber) error {
			for _, line := range lines {
				texts.Send(f, line)
			}
			texts.Close() // not deferred: a failure must not look like the end
			return nil
		})
		f.Go(func(f *brew.Fiber) error {
			return brew.MapChan(f, 4, texts, numbers, func(_ *brew.Fiber, text string) (int, error) {
				return strconv.Atoi(text)
			})
		})
		for n := range numbers.All(f) {
			sum += n
		}
		return nil
	})
	return sum, err
}

// The stages of a pipeline share a scope, so the failure of one stops them all.
func Example_pipeline() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(sumLines(f, []string{"1", "2", "3"}))
		_, err := sumLines(f, []string{"1", "two", "3"})
		fmt.Println(err)
		return nil
	})
	// Output:
	// 6 <nil>
	// strconv.Atoi: parsing "two": invalid syntax
}

// Hello makes three drinks at once, and gives up on the one that takes too long.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/brew/brew"
)

func main() {
	menu := map[string]time.Duration{"tea": time.Millisecond, "coffee": time.Second / 4, "beer": time.Hour}
	served := map[string]int{} // shared by the fibers, with no lock

	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		return f.Timeout(time.Second/2, func() error { // no child outlives this scope
			for drink, wait := range menu {
				f.Go(func(f *brew.Fiber) error {
					defer fmt.Println("rinsed the pot of", drink)
					f.Sleep(wait) // a cancel unwinds from here: no context, no error to check
					served[drink]++
					return nil
				})
			}
			return nil
		})
	})
	fmt.Println(served, err)
}

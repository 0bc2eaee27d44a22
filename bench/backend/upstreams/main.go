// Upstreams runs the backend's two stand-ins in a process of their own, so that a
// benchmark does not count their CPU time. They answer at once, and never fail.
//
// It prints the flags that lead a backend to them, and runs until its input ends.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/brew/brew/examples/backend/bank"
)

func main() {
	standIns, err := bank.StartStandIns(func(context.Context, string) error { return nil })
	if err != nil {
		log.Fatal(err)
	}
	defer standIns.Close()
	fmt.Println("flags: -screen", standIns.ScreenURL, "-limits", standIns.LimitsAddr)
	_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
}

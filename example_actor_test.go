package brew_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// runAccount owns a balance. Each call asks to change it, and gets the new one.
func runAccount(f *brew.Fiber, changes *inbox.Calls[int, int]) error {
	defer changes.Abort() // however the actor ends, no caller is left waiting
	balance := 0
	for call := range changes.All(f) {
		if balance+call.Request() < 0 {
			call.Fail(errors.New("insufficient funds"))
			continue
		}
		balance += call.Request()
		call.Reply(balance)
	}
	return changes.Err()
}

// An actor is a fiber that owns some state, and takes one call at a time.
func Example_actor() {
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		account := inbox.NewCalls[int, int](64, inbox.DropNewest)
		f.Go(brew.Bind(runAccount, account), brew.Daemon())

		fmt.Println(account.Do(f, 100))
		fmt.Println(account.Do(f, -150))
		fmt.Println(account.Do(f, -30))
		return nil
	})
	fmt.Println(err)
	// Output:
	// 100 <nil>
	// 0 insufficient funds
	// 70 <nil>
	// <nil>
}

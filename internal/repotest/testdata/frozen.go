package main

import (
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func frozen(f *brew.Fiber, pauses *inbox.Inbox[time.Duration]) {
	for pause := range pauses.All(f) {
		time.Sleep(pause)
	}
}

package faulty

import (
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/cmd/brewvet/testdata/store"
)

const Pause = time.Second

func Nap(f *brew.Fiber) {
	time.Sleep(Pause)
	store.Load()
}

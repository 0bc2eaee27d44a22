package clean

import (
	"log/slog"
	"time"

	"github.com/brew/brew"
)

func Nap(f *brew.Fiber) {
	slog.Info("napping")
	f.Sleep(time.Second)
}

package discard

import (
	"context"
	"os"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
)

func dial(f *brew.Fiber) (*brewnet.Conn, error) { return brewnet.Dial(f, "tcp", "peer:1") }

func races(f *brew.Fiber, dials []func(*brew.Fiber) (*brewnet.Conn, error)) {
	brew.Race(f, dial, dial)                                                                    // want `^discard: brew.Race may drop a \*brewnet.Conn that needs closing; use brew.RaceWith, and pass a discard function that closes it$`
	brew.Race(f, dials...)                                                                      // want `brew.Race may drop`
	brew.RaceWith(f, nil, dial, dial)                                                           // want `brew.RaceWith may drop .*; pass a discard function`
	brewkit.Hedge(f, 1, nil, dial, dial)                                                        // want `brewkit.Hedge may drop`
	brew.Abandonable(f, func(context.Context) (*os.File, error) { return os.Open("far") }, nil) // want `may drop a \*os.File`
}

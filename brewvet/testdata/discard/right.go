package discard

import (
	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
)

func closes(f *brew.Fiber) {
	brew.RaceWith(f, func(c *brewnet.Conn) { c.Close() }, dial, dial)
}

func needNoClosing(f *brew.Fiber, name func(*brew.Fiber) (string, error), queue func(*brew.Fiber) (*brew.Chan[int], error)) {
	brewkit.Hedge(f, 1, nil, name, name)
	brew.Race(f, queue, queue)
}

func picksAnOpenOne(f *brew.Fiber) {
	conn, _ := dial(f)
	ping := func(f *brew.Fiber) (*brewnet.Conn, error) {
		_, err := conn.Write(f, nil)
		return conn, err
	}
	brew.Race(f, ping, ping)
}

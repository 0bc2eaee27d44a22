//go:build unix

package main

// A trial is one row of the table.
type trial struct {
	Work     string
	Cores    int
	Conns    int
	Requests int // in a burst
}

// cost is what a trial found for one server.
type cost struct {
	cpu  []float64 // microseconds for a request, in each round
	idle float64   // bytes for a connection that has been used and now waits
}

// run returns the costs in the order of [serversOf].
func (t trial) run(rounds int) ([]cost, error) {
	entrants := make([]entrant, len(serversOf(t.Work)))
	for i := range entrants {
		e := &entrants[i]
		defer e.stop()
		if err := e.start(t, i); err != nil {
			return nil, err
		}
	}
	for round := range rounds {
		for i := range entrants {
			if err := entrants[(round+i)%len(entrants)].timeBurst(); err != nil {
				return nil, err
			}
		}
	}
	costs := make([]cost, len(entrants))
	for i, e := range entrants {
		held, err := e.server.ask(askMemory)
		if err != nil {
			return nil, err
		}
		costs[i] = cost{cpu: e.cpu, idle: (held - e.emptyMemory) / float64(t.Conns)}
	}
	return costs, nil
}

// An entrant is a server with its load.
type entrant struct {
	server, load child
	emptyMemory  float64
	cpu          []float64
}

// start returns once every connection is open and warm.
func (e *entrant) start(t trial, server int) error {
	if err := e.server.start(role{Trial: t, Server: server}, t.Cores); err != nil {
		return err
	}
	port, err := e.server.ask(askPort)
	if err != nil {
		return err
	}
	if e.emptyMemory, err = e.server.ask(askMemory); err != nil {
		return err
	}
	if err := e.load.start(role{Trial: t, LoadPort: int(port)}, 1); err != nil {
		return err
	}
	_, err = e.load.ask(askBurst)
	return err
}

func (e *entrant) timeBurst() error {
	before, err := e.server.ask(askCPU)
	if err != nil {
		return err
	}
	requests, err := e.load.ask(askBurst)
	if err != nil {
		return err
	}
	after, err := e.server.ask(askCPU)
	e.cpu = append(e.cpu, (after-before)/requests)
	return err
}

func (e *entrant) stop() {
	e.server.stop()
	e.load.stop()
}

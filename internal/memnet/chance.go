package memnet

import (
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/brew/brew/internal/sched"
)

// Every decision of the network is made here, with no lock held.

var (
	latencies = []time.Duration{0, time.Millisecond, 10 * time.Millisecond}
	stalls    = []time.Duration{0, 5 * time.Second, 2 * time.Minute}
)

// delay decides how long something, such as "a write", takes to reach to.
func (n *Network) delay(f *sched.Fiber, what string, to net.Addr) time.Duration {
	delay := latencies[n.schedule.Decide(f, Decision{N: len(latencies), Describe: func(choice int) string {
		return fmt.Sprintf("%s to %v took %v to arrive", what, n.named(to), latencies[choice])
	}})]
	if n.faults.Stalls {
		delay += stalls[n.schedule.Decide(f, Decision{N: len(stalls), Fault: true, Describe: func(choice int) string {
			return fmt.Sprintf("%s to %v stalled for %v", what, n.named(to), stalls[choice])
		}})]
	}
	return delay
}

// readSize decides how many of the bytes that a read could take it gets.
func (n *Network) readSize(f *sched.Fiber, available int, from net.Addr) int {
	if available == 1 {
		return 1
	}
	sizes := slices.Compact([]int{available, available - 1, available / 2, 1})
	return sizes[n.schedule.Decide(f, Decision{N: len(sizes), Describe: func(choice int) string {
		return fmt.Sprintf("a read from %v got only %d of %d bytes", n.named(from), sizes[choice], available)
	}})]
}

// A reset says whether a write meets a reset of its connection.
type reset int

const (
	noReset reset = iota
	resetBefore
	resetAfter // the peer gets the data, and the writer never learns so
	resetKinds
)

func (n *Network) reset(f *sched.Fiber, to net.Addr) reset {
	if !n.faults.Resets {
		return noReset
	}
	return reset(n.schedule.Decide(f, Decision{N: int(resetKinds), Fault: true, Describe: func(choice int) string {
		when := "before"
		if reset(choice) == resetAfter {
			when = "just after"
		}
		return fmt.Sprintf("the connection to %v was reset %s a write", n.named(to), when)
	}}))
}

func (n *Network) refuses(f *sched.Fiber, to net.Addr) bool {
	return n.faults.Refusals && n.strikes(f, "a dial to %v was refused", to)
}

func (n *Network) loses(f *sched.Fiber, to net.Addr) bool {
	return n.faults.Stalls && n.strikes(f, "a datagram to %v was lost", to)
}

func (n *Network) duplicates(f *sched.Fiber, to net.Addr) bool {
	return n.faults.Duplicates && n.strikes(f, "a datagram to %v arrived twice", to)
}

// strikes decides on a fault that happens in only one way.
func (n *Network) strikes(f *sched.Fiber, format string, to net.Addr) bool {
	describe := func(int) string { return fmt.Sprintf(format, n.named(to)) }
	return n.schedule.Decide(f, Decision{N: 2, Fault: true, Describe: describe}) != 0
}

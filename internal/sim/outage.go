package sim

// An outage is a crash or a partition that the schedule chooses. One departure says
// whom it strikes and for how long, so it always ends.

import (
	"slices"
	"time"
)

var outageLengths = [...]time.Duration{10 * time.Millisecond, 300 * time.Millisecond, 3 * time.Second, 30 * time.Second}

// maxSplitHosts is the most hosts that a partition may split in every way. Among
// more, it cuts off one.
const maxSplitHosts = 8

// outageChoice numbers an outage, by its victims and an index into outageLengths.
func outageChoice(victims, length int) int { return 1 + victims*len(outageLengths) + length }

func outageOf(choice int) (victims int, length time.Duration) {
	return (choice - 1) / len(outageLengths), outageLengths[(choice-1)%len(outageLengths)]
}

// offerOutage decides whether an outage begins before the next step of w, and
// reports if one does. It begins as w reads its mail, when no plain goroutine is running.
func (s *simulation) offerOutage(w *worker) bool {
	if s.calm {
		return false
	}
	when := &s.situation.when
	if when.nth++; when.at != s.now {
		*when = instant{at: s.now}
	}
	return s.plan.Crashes && s.offerCrash(w) || s.plan.Partitions && s.offerPartition(w)
}

// offerCrash offers to crash any host that is running, or all of them.
func (s *simulation) offerCrash(w *worker) bool {
	s.running = s.running[:0]
	s.situation.near = -1
	for _, h := range s.hosts {
		if h.latest.running {
			if h.latest == w.process {
				s.situation.near = len(s.running)
			}
			s.running = append(s.running, h)
		}
	}
	ways := len(s.running)
	if ways > 1 {
		ways++
	}
	choice := s.decide(Crash, outageChoice(ways, 0))
	if choice == 0 {
		return false
	}
	victim, length := outageOf(choice)
	if victim < len(s.running) {
		s.crash(w, s.running[victim:victim+1], length)
	} else {
		s.crash(w, s.running, length)
	}
	return true
}

func (s *simulation) crash(w *worker, hosts []*Host, length time.Duration) {
	ended := func() {}
	if s.tracing() {
		ended = s.tracer.beganOutage(hosts[0].latest.root, hostNames(hosts)+" crashed", "came back")
	}
	for _, h := range hosts {
		p := h.latest
		p.running = false
		p.repair = func() {
			p.repair = nil
			p.crash() // Calm may have come first
			ended()
			s.announce(p.root, h.name+" comes back")
			h.Restart()
		}
		w.core.Task(p.crash).Land()
		s.repairAfter(length, "the restart of "+h.name, func() {
			if p.repair != nil {
				p.repair()
			}
		})
	}
}

// offerPartition offers to cut some hosts off, unless the schedule has done so already.
func (s *simulation) offerPartition(w *worker) bool {
	n := len(s.hosts)
	if s.heal != nil || n < 2 {
		return false
	}
	ways := n
	if n <= maxSplitHosts {
		ways = 1<<(n-1) - 1
	}
	choice := s.decide(Partition, outageChoice(ways, 0))
	if choice == 0 {
		return false
	}
	way, length := outageOf(choice)
	s.partition(w, s.smallerSide(way), length)
	return true
}

func (s *simulation) smallerSide(way int) []*Host {
	if len(s.hosts) > maxSplitHosts {
		return []*Host{s.hosts[way]}
	}
	var sides [2][]*Host
	for i, h := range s.hosts {
		side := (way + 1) >> i & 1
		sides[side] = append(sides[side], h)
	}
	if len(sides[0]) < len(sides[1]) {
		return sides[0]
	}
	return sides[1]
}

func (s *simulation) partition(w *worker, side []*Host, length time.Duration) {
	ended := func() {}
	root := side[0].latest.root
	if s.tracing() {
		ended = s.tracer.beganOutage(root, "a partition cut off "+hostNames(side), "healed")
	}
	healed, undo := false, func() {}
	w.core.Task(func() {
		if !healed {
			undo = s.net().Cut(machinesOf(side))
		}
	}).Land()
	heal := func() {
		if !healed {
			healed = true
			s.heal = nil
			undo()
			ended()
			s.announce(root, "the partition heals")
		}
	}
	s.heal = heal
	s.repairAfter(length, "the healing of the partition", heal)
}

func (s *simulation) repairAfter(length time.Duration, noun string, repair func()) {
	a := s.chore(noun, repair)
	a.due = s.now + length
	s.repairs = append(s.repairs, a)
}

func (s *simulation) admitRepairs() {
	if len(s.repairs) == 0 {
		return
	}
	s.repairs = slices.DeleteFunc(s.repairs, func(a *actor) bool {
		if a.due <= s.now {
			s.arrive(a, false)
		}
		return a.due <= s.now
	})
}

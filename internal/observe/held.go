package observe

// A worker that one fiber holds cannot answer, and its state cannot be read without
// a data race. So this file finds its fibers in Go's goroutine profile.

import (
	"cmp"
	"slices"

	"github.com/brew/brew/internal/frames"
)

// profileFibers returns the fibers that have stacks on each of these workers. The
// holder comes first, if it can be told.
func profileFibers(profile []frames.Sample, workers []uint64) map[uint64][]*Node {
	byWorker := map[uint64][]frames.Sample{}
	for _, s := range profile {
		byWorker[s.Worker] = append(byWorker[s.Worker], s)
	}
	unlabelled := doing(byWorker[0], frames.Holding)
	fibers := map[uint64][]*Node{}
	for _, id := range workers {
		if holder, ok := findHolder(byWorker[id], unlabelled); ok {
			holder.Count = 1
			fibers[id] = []*Node{sampledNode(holder, id, Holding)}
		}
		for _, s := range doing(byWorker[id], frames.Waiting) {
			fibers[id] = append(fibers[id], sampledNode(s, id, Suspended))
		}
	}
	return fibers
}

// findHolder picks out the holder from a worker's samples. A fiber that has called
// pprof.Do has lost its labels, and is found by elimination. Where there is a choice
// of lines findHolder names none, rather than one that may be innocent.
func findHolder(labelled, unlabelled []frames.Sample) (holder frames.Sample, ok bool) {
	for _, suspects := range [][]frames.Sample{
		doing(labelled, frames.Holding),
		doing(labelled, frames.MaybeHolding),
		unlabelled,
	} {
		if len(suspects) > 0 {
			holder = suspects[0]
			elsewhere := func(s frames.Sample) bool { return s.Site.File != holder.Site.File || s.Site.Line != holder.Site.Line }
			return holder, !slices.ContainsFunc(suspects, elsewhere)
		}
	}
	return holder, false
}

func doing(samples []frames.Sample, activity frames.Activity) (matching []frames.Sample) {
	for _, s := range samples {
		if s.Activity == activity {
			matching = append(matching, s)
		}
	}
	return matching
}

func sampledNode(s frames.Sample, worker uint64, state string) *Node {
	node := &Node{
		Count:   s.Count,
		Name:    cmp.Or(s.Name, s.Site.Func),
		Site:    s.Site,
		State:   state,
		Wait:    s.Site.Call,
		Workers: []uint64{worker},
		blocked: s.Blocked,
	}
	if s.Site.File == "" && state == Suspended {
		node.Wait = "scope exit" // its function has returned
	}
	return node
}

// heldTree returns an entry for a held worker, with its fibers below.
func (r *Report) heldTree() *Node {
	top := &Node{Name: r.Name, Site: new(frames.Site), State: Held, Workers: []uint64{r.ID}}
	if !r.alone {
		top.Children = r.profiled
		return top
	}
	// A lone root keeps nobody waiting, and to compute so is what Thread is for. But
	// one that waits in plain Go code cannot be cancelled, and may be stuck.
	top.Count = 1
	top.State = Running
	top.Site = frames.Stack{}.Site(r.root.Entry)
	if len(r.profiled) > 0 && r.profiled[0].State == Holding {
		top.Site = r.profiled[0].Site
		top.Wait = r.profiled[0].Wait
		if r.profiled[0].blocked {
			top.State = Blocked
		}
	}
	top.Name = cmp.Or(r.root.Name, top.Func) // the stack sees through Bind
	return top
}

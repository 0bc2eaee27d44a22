// Package sim runs a brew program under one schedule at a time, in a
// testing/synctest bubble, as the [sched.Driver] of the real scheduler.
//
// One worker at a time holds the baton and runs. At each step it passes the
// baton to whichever actor the schedule picks from the line of those that could
// go next: a worker, or an arrival from outside such as a timer's alarm.
//
// The bubble's first goroutine is the conductor. It gets the baton when all else
// is blocked, and then gathers what plain goroutines have done, or moves the
// clock. While the program has no plain goroutines, workers pick without it.
//
// Whatever production leaves open is a decision, whose choice 0 is what
// production usually does. A schedule is therefore just its list of departures.
//
// A host is a group of workers with a machine of its own on the network. A nested
// brew.Run finds the simulation by its bubble, and its workers join the same line.
//
// Invariants:
//
//   - A simulation's fields belong to the holder of the baton, except for
//     outside, network and pulse, which have their own locks.
//   - The clock moves only while the conductor is idle.
//   - No decision depends on the order in which Go ran plain goroutines, except
//     those of kind Arrival, which record it.
package sim

//go:build unix

package main

import (
	"runtime/debug"
	"syscall"
	"time"

	"github.com/brew/brew"
)

func idleCPU() float64 {
	debug.FreeOSMemory() // or the runtime would do it meanwhile
	before := cpuTime()
	onFiber(func(f *brew.Fiber, _ int) { f.Sleep(2 * time.Second) }).run(0)
	return (cpuTime() - before).Seconds() * 1000
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

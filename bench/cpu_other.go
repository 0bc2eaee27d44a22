//go:build !unix

package main

import (
	"math"
	"time"
)

// idleCPU cannot be measured here.
func idleCPU() float64 { return math.NaN() }

var started = time.Now()

// cpuTime is the time that has passed, here.
func cpuTime() time.Duration { return time.Since(started) }

//go:build !unix

package main

import "math"

// idleCPU cannot be measured here.
func idleCPU() float64 { return math.NaN() }

// Package shop is the program of docs/testing.md. Its test fails on purpose.
package shop

import (
	"time"

	"github.com/brew/brew"
)

type Shop struct{ Seats, Sold int }

func (s *Shop) Buy(f *brew.Fiber) {
	if s.Seats > 0 {
		f.Sleep(9 * time.Millisecond) // take the payment
		s.Seats--
		s.Sold++
	}
}

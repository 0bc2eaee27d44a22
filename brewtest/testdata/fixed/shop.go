// Package shop is the program of docs/testing.md, once it has been fixed.
package shop

import (
	"time"

	"github.com/brew/brew"
)

type Shop struct{ Seats, Sold int }

func (s *Shop) Buy(f *brew.Fiber) {
	if s.Seats > 0 {
		s.Seats--
		f.Sleep(9 * time.Millisecond) // take the payment
		s.Sold++
	}
}

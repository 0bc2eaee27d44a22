package brewtest_test

// Programs for the kinds of decision that the corpus does not reach. Tokens were
// made for them as they stand, so do not change their calls.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

// failsOn returns a program that fails if the story's notes are these.
func failsOn(s story, bad string) func(*brew.Fiber) error {
	return s.tell(func(notes string) error {
		if notes == bad {
			return fmt.Errorf("the order was %s", notes)
		}
		return nil
	})
}

func threeBranches(f *brew.Fiber, note func(string)) {
	for range 2 {
		note(brew.Choose(brew.Always("a"), brew.Always("b"), brew.Always("c")).Sync(f))
	}
}

func wokenByAGoroutine(f *brew.Fiber, note func(string)) {
	gates := startWaiters(f, note, "a", "b")
	go func() {
		gates[1].Open()
		gates[0].Open()
	}()
	f.Yield()
	note("m")
}

func noticesAContextLate(f *brew.Fiber) error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*ms)
	defer cancel()
	began := time.Now()
	_ = brew.ContextDone(ctx).Sync(f)
	if time.Since(began) > 24*ms {
		return errLate
	}
	return nil
}

func ticksForEver(f *brew.Fiber) error {
	for {
		f.Sleep(time.Second)
	}
}

// twoDatagrams fails if they overtake one another, or one is lost.
func twoDatagrams(f *brew.Fiber) error {
	in, err := brewnet.ListenPacket(f, "udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := brewnet.Dial(f, "udp", in.LocalAddr().String())
	if err != nil {
		return err
	}
	defer out.Close()
	for n := range byte(2) {
		if _, err := out.Write(f, []byte{n}); err != nil {
			return err
		}
	}
	got := make([]byte, 2)
	for i := range got {
		if _, _, err := in.ReadFrom(f, got[i:]); err != nil {
			return err
		}
	}
	if got[0] > got[1] {
		return errors.New("out of order")
	}
	return nil
}

// anyDatagrams fails only if one is lost.
func anyDatagrams(f *brew.Fiber) error {
	_ = twoDatagrams(f)
	return nil
}

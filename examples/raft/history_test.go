package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brew/brew"
)

var errNotLinearizable = errors.New("the history is not linearizable")

// A history is what the clients of one key have seen. They share a worker.
type history struct {
	calls []porcupine.Operation // in order of return, each with its words as Metadata
	clock int64                 // virtual time cannot order the events of one instant
}

// oneKey is how a key behaves where there is one copy of it.
var oneKey = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		switch c := input.(command); c.Op {
		case opPut:
			return true, c.Value
		case opAppend:
			return true, state.(string) + c.Value
		}
		return output == state, state
	},
}

func (h *history) record(who string, c command, do func() (string, error)) error {
	const seconds = "5.000"
	h.clock++
	call, began := h.clock, time.Now()
	value, err := do()
	h.clock++
	words := fmt.Sprintf("%s's %s of %q, from %s s to %s s", who, c.Op, c.Value+value, began.Format(seconds), time.Now().Format(seconds))
	h.calls = append(h.calls, porcupine.Operation{Input: c, Output: value, Call: call, Return: h.clock, Metadata: words})
	return err
}

// check returns an error unless the history is linearizable. The error lists the calls
// up to the first read that cannot be explained.
func (h *history) check(f *brew.Fiber) error {
	return f.Blocking(func(context.Context) error {
		if porcupine.CheckOperations(oneKey, h.calls) {
			return nil
		}
		isRead := func(call porcupine.Operation) bool { return call.Input.(command).Op == opGet }
		lines := ""
		for i, call := range h.calls {
			lines += fmt.Sprint("\n  ", call.Metadata)
			laterWrites := slices.DeleteFunc(slices.Clone(h.calls[i+1:]), isRead)
			if !porcupine.CheckOperations(oneKey, slices.Concat(h.calls[:i+1], laterWrites)) {
				break
			}
		}
		return fmt.Errorf("%w; no order of these calls explains the last:%s", errNotLinearizable, lines)
	})
}

package tests

// These are the statements of a random program that meet ordinary Go code.

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// checkContext checks that the fiber's context does not outlive its deadline.
func (m modelFrame) checkContext() {
	ctx := m.f.Context()
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) && ctx.Err() == nil {
		m.complain("a context is live past its deadline")
	}
	if ctx.Err() != nil && m.f.Cause() == nil {
		m.complain("a context has ended with %v, and its fiber is not being cancelled", ctx.Err())
	}
}

// useGoChannel sends or receives one item on a Go channel.
func (m modelFrame) useGoChannel(step modelStep) error {
	if step.variant%2 == 0 {
		item := m.newItem()
		brew.SendTo(m.f, m.goChan, item)
		m.sent(item)
		return nil
	}
	var item int
	if step.variant%4 == 1 {
		item, _ = brew.RecvFrom(m.f, m.goChan)
	} else {
		item, _ = brew.FromChan(m.f, m.goChan).Recv(m.f)
	}
	m.received(item)
	return nil
}

// produce returns a new item, which must be either returned or discarded.
func (m modelFrame) produce() int {
	item := m.newItem()
	m.sent(item)
	return item
}

func (m modelFrame) abandon(step modelStep) error {
	item, err := brew.Abandonable(m.f, func(context.Context) (int, error) {
		time.Sleep(step.delay)
		if step.variant%4 == 0 {
			panic(m.raise("panic", false))
		}
		return m.produce(), nil
	}, m.received)
	if err == nil {
		m.received(item)
	}
	return err
}

func (m modelFrame) raceWith(bodies []func(*brew.Fiber) (int, error)) error {
	for i, body := range bodies {
		bodies[i] = func(f *brew.Fiber) (int, error) {
			if _, err := body(f); err != nil {
				return 0, err
			}
			return m.produce(), nil
		}
	}
	item, err := brew.RaceWith(m.f, m.received, bodies...)
	if err == nil {
		m.received(item)
	}
	return err
}

// addFinally checks that a Finally is never told of a success that did not happen.
func (m modelFrame) addFinally(step modelStep) {
	e := m.add(m.scope, &modelEntry{op: step.op})
	m.f.Finally(func(told error) error {
		m.checkTurn(m.scope, e)
		// A Defer has no result, and that of a Finally counts for nothing if it was told it.
		inCleanup := m.scope.op == modelDefer || m.scope.op == modelFinally
		if told == nil && !m.hasSucceeded(m.scope) && !inCleanup {
			m.complain("a Finally was told of success after the body of a %s had not returned nil", m.scope.op)
		}
		err := m.enter(e, step, step.blocks[0])
		if step.wrap {
			return errors.Join(told, err)
		}
		return err
	})
}

// iterate runs one block in the scope of an iterator, and the other as the body of
// its loop. What the body of a range loop starts or defers joins that scope.
func (m modelFrame) iterate(step modelStep) (err error) {
	e := &modelEntry{op: step.op}
	defer m.checkSettled(e)
	inBody := m
	if step.op == modelRange {
		inBody.scope = e
	}
	items := func(yield func(int) bool) {
		opener := step
		opener.op = []modelOp{modelScope, modelTimeout, modelContained, modelWithContext}[step.variant%4]
		m.see(m.open(opener, func() error {
			return m.enterFunc(e, step, func(m modelFrame) error {
				err := m.run(step.blocks[0])
				if err == nil && yield(0) {
					yield(1)
				}
				return err
			})
		}))
	}
	body := func() bool {
		err = inBody.run(step.blocks[1])
		m.see(err) // like any result, a cancel of the iterator's exit may replace it
		return err == nil
	}
	if step.op == modelRange {
		for range items {
			if !body() {
				break
			}
		}
		return err
	}
	next, stop := iter.Pull(items)
	defer func() {
		raised, _ := testkit.Recovered(stop).(error) // in Go it would replace an earlier panic
		m.see(raised)
	}()
	for _, more := next(); more && body(); {
		_, more = next()
	}
	return err
}

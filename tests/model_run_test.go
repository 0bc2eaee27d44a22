package tests

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// A modelWorld is what all fibers of a random program share.
type modelWorld struct {
	modelLedger
	ch      *brew.Chan[int]
	goChan  chan int
	permits *brew.Semaphore
	cancels []context.CancelCauseFunc // under mu
}

func (w *modelWorld) expose(cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancels = append(w.cancels, cancel)
}

// cancelRecent cancels the nth most recently exposed scope, live or not.
func (w *modelWorld) cancelRecent(n int) {
	w.mu.Lock()
	cancels := w.cancels
	w.mu.Unlock()
	if len(cancels) > 0 {
		cancels[len(cancels)-1-n%len(cancels)](ErrWhy)
	}
}

// A modelFrame is the place in a random program where a step is carried out.
type modelFrame struct {
	*modelWorld
	f         *brew.Fiber
	scope     *modelEntry
	spawner   *brew.Spawner // of the nearest exposed scope on this worker
	spawnIn   *modelEntry
	droppable bool // a caller discards errors
}

func (m modelFrame) run(block []modelStep) error {
	for _, step := range block {
		err := m.do(step)
		if err == nil {
			continue
		}
		if step.swallow && step.op != modelFail {
			m.see(err)
			continue
		}
		if m.droppable {
			m.see(err)
		}
		if step.wrap {
			return fmt.Errorf("%s: %w", step.op, err)
		}
		return err
	}
	return nil
}

// enter runs block as the function of the scope e.
func (m modelFrame) enter(e *modelEntry, step modelStep, block []modelStep) error {
	return m.enterFunc(e, step, func(m modelFrame) error { return m.run(block) })
}

func (m modelFrame) enterFunc(e *modelEntry, step modelStep, fn func(modelFrame) error) error {
	m.begin(e)
	succeeded := false
	defer func() { m.end(e, succeeded) }()
	m.scope = e
	if step.exposed {
		m.expose(m.f.Canceler())
		m.spawner = m.f.Spawner()
		m.spawnIn = e
	}
	err := fn(m)
	succeeded = err == nil
	return err
}

// body returns a child's function that runs block as the scope e.
func (m modelFrame) body(e *modelEntry, step modelStep, block []modelStep) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		m := m
		m.f = f
		if step.thread {
			m.spawner = nil
		}
		return m.enter(e, step, block)
	}
}

func (step modelStep) options() (opts []brew.ChildOption) {
	if step.thread {
		opts = append(opts, brew.Thread())
	}
	if step.daemon && step.op != modelMap {
		opts = append(opts, brew.Daemon())
	}
	return opts
}

func (m modelFrame) do(step modelStep) error {
	switch step.op {
	case modelSleep:
		m.sleep(step.delay)
	case modelYield:
		m.f.Yield()
	case modelContext:
		m.checkContext()
	case modelGoChan:
		return m.f.Timeout(step.delay, func() error { return m.useGoChannel(step) })
	case modelAcquire:
		m.permits.Acquire(m.f)
		defer m.permits.Release()
		m.sleep(step.delay)
	case modelAbandon:
		return m.abandon(step)
	case modelFinally:
		m.addFinally(step)
	case modelRange, modelPull:
		return m.iterate(step)
	case modelSend, modelRecv, modelSelect:
		return m.f.Timeout(step.delay, func() error { return m.communicate(step) })
	case modelCancel:
		m.cancel(step)
	case modelFail:
		return m.raise("error", m.droppable)
	case modelPanic:
		panic(m.raise("panic", false))
	case modelGoexit:
		runtime.Goexit()
	case modelBlocking:
		return m.f.Blocking(func(ctx context.Context) error { return m.block(ctx, step) })
	case modelScope, modelShield, modelContained, modelTimeout, modelWithContext, modelGraceful:
		return m.nest(step)
	case modelDefer:
		m.addCleanup(step)
	case modelGoDefer:
		defer m.recoverFrom(step.blocks[1]) // its own panics, not the one that runs it
		m.see(m.run(step.blocks[0]))
	case modelRecover:
		m.recoverFrom(step.blocks[0])
	case modelBrew, modelStart, modelGo:
		return m.start(step)
	case modelSpawn:
		m.spawn(step)
	case modelGroup:
		return m.group(step)
	case modelRace, modelMap:
		return m.combine(step)
	}
	return nil
}

func (m modelFrame) sleep(d time.Duration) {
	elapsed := Stopwatch()
	m.f.Sleep(d)
	if elapsed() != d {
		m.complain("a sleep of %v took %v", d, elapsed())
	}
}

func (m modelFrame) communicate(step modelStep) error {
	item := m.newItem()
	switch step.op {
	case modelSend:
		m.ch.Send(m.f, item)
		m.sent(item)
	case modelRecv:
		item, _ = m.ch.Recv(m.f)
		m.received(item)
	default:
		m.f.Select(m.ch.SendEvent(item).Then(func(struct{}) { m.sent(item) }), m.ch.RecvEvent().Then(m.received))
	}
	return nil
}

func (m modelFrame) cancel(step modelStep) {
	if step.thread {
		time.AfterFunc(step.delay, func() { m.cancelRecent(step.variant % 4) })
	} else {
		m.cancelRecent(step.variant % 4)
	}
}

func (m modelFrame) block(ctx context.Context, step modelStep) error {
	select {
	case <-time.After(step.delay):
	case <-ctx.Done():
	}
	switch step.variant % 4 {
	case 1:
		return ctx.Err()
	case 2:
		return m.raise("error", m.droppable)
	case 3:
		panic(m.raise("panic", false))
	}
	return nil
}

func (m modelFrame) nest(step modelStep) error {
	e := &modelEntry{op: step.op}
	defer m.checkSettled(e)
	return m.open(step, func() error { return m.enter(e, step, step.blocks[0]) })
}

// open calls fn in the kind of scope that the step names.
func (m modelFrame) open(step modelStep, fn func() error) error {
	switch step.op {
	case modelShield:
		return m.f.Shield(fn)
	case modelContained:
		return m.f.Contained(fn)
	case modelTimeout:
		return m.f.Timeout(step.delay, fn)
	case modelWithContext:
		return deadlines["WithContext"](m.f, step.delay, fn)
	case modelGraceful:
		return m.f.Graceful(step.delay, func() { m.cancel(step) }, fn)
	default:
		return m.f.Scope(fn)
	}
}

func (m modelFrame) addCleanup(step modelStep) {
	e := m.add(m.scope, &modelEntry{op: step.op})
	m.f.Defer(func() {
		m.checkTurn(m.scope, e)
		m.see(m.enter(e, step, step.blocks[0]))
	})
}

func (m modelFrame) recoverFrom(block []modelStep) {
	raised, _ := testkit.Recovered(func() { m.see(m.run(block)) }).(error)
	m.see(raised)
}

func (m modelFrame) start(step modelStep) error {
	e := m.add(m.scope, &modelEntry{op: step.op})
	body := m.body(e, step, step.blocks[0])
	switch step.op {
	case modelStart:
		return modelUse(m, step, e, brew.Start(m.f, Valued(body), step.options()...))
	case modelGo:
		return modelUse(m, step, e, m.f.Go(body, step.options()...))
	default:
		m.f.Brew(body, step.options()...)
		return nil
	}
}

// modelUse does something, or nothing, with the handle of a child.
func modelUse[T any](m modelFrame, step modelStep, e *modelEntry, child *brew.Child[T]) error {
	if step.variant >= 6 {
		return nil
	}
	m.sleep(step.delay)
	switch step.variant {
	case 0:
		child.Cancel()
		return nil
	case 1:
		child.Cancel()
	case 2:
		m.expose(child.Canceler())
	case 3:
		child.Done().Sync(m.f)
	}
	_, err := child.Join(m.f)
	m.checkSettled(e)
	return err
}

func (m modelFrame) spawn(step modelStep) {
	if m.spawner == nil {
		return
	}
	start := m.spawner.Go
	if step.variant%2 == 0 {
		start = m.spawner.Brew
	}
	e := &modelEntry{op: step.op}
	cancel, err := start(m.f, m.body(e, step, step.blocks[0]), step.options()...)
	if err == nil {
		m.add(m.spawnIn, e)
		m.expose(cancel)
	}
}

// members returns a child's function for each block, and lists them in e.
func (m modelFrame) members(e *modelEntry, step modelStep) (bodies []func(*brew.Fiber) (int, error)) {
	for _, block := range step.blocks {
		member := m.add(e, &modelEntry{op: step.op})
		bodies = append(bodies, Valued(m.body(member, step, block)))
	}
	return bodies
}

func (m modelFrame) group(step modelStep) (err error) {
	const waitAll, cancelAll, next, nextEvent, ways = 0, 1, 2, 3, 6
	way := step.variant % ways
	e := m.add(m.scope, &modelEntry{op: step.op, ended: true})
	m.droppable = m.droppable || way == waitAll || way == cancelAll
	group := brew.NewGroup[int](m.f)
	for i, body := range m.members(e, step) {
		member := step
		member.daemon = step.daemon && i%2 == 0
		group.Go(body, member.options()...)
	}
	m.sleep(step.delay)
	switch way {
	case waitAll:
		_, err = group.WaitAll(m.f)
		m.checkSettled(e)
	case cancelAll:
		group.CancelAll(m.f)
		m.checkSettled(e)
	case next:
		result, _ := group.Next(m.f)
		err = result.Err
	case nextEvent:
		err = group.NextEvent().Sync(m.f).Err
	}
	return err
}

func (m modelFrame) combine(step modelStep) (err error) {
	e := &modelEntry{op: step.op, ended: true}
	defer m.checkSettled(e)
	if step.op == modelRace {
		m.droppable = true
		return m.raceWith(m.members(e, step))
	}
	_, err = brew.Map(m.f, 1+step.variant%3, step.blocks, func(f *brew.Fiber, block []modelStep) (int, error) {
		return 0, m.body(m.add(e, &modelEntry{op: step.op}), step, block)(f)
	}, step.options()...)
	return err
}

package brew

import (
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// A Param is a dynamic parameter, such as a logger or a request id: a value
// that callees and children see without its being passed to them.
type Param[T any] struct {
	fallback T
	_        byte // gives each Param an address of its own, whatever T is
}

// NewParam returns a parameter whose value is fallback wherever it is not bound.
func NewParam[T any](fallback T) *Param[T] { return &Param[T]{fallback: fallback} }

// Get returns the value of the innermost [Param.With], or the fallback if there is none.
func (p *Param[T]) Get(f *Fiber) T {
	f.core().Enter("Param.Get")
	for b := f.core().Bindings; b != nil; b = b.Outer {
		if b.Key == p {
			return *b.Value.(*T)
		}
	}
	return p.fallback
}

// With calls fn with the parameter bound to v. Children that fn starts keep the binding.
// With does not open a scope, so it does not wait for those children.
func (p *Param[T]) With(f *Fiber, v T, fn func() error) error {
	f.core().Enter("Param.With")
	fault.NeedFunc("Param.With", fn != nil)
	core := f.core()
	core.Bindings = &sched.Binding{Key: p, Value: &v, Outer: core.Bindings}
	defer func() { core.Bindings = unbind(core.Bindings, &v) }()
	return fn()
}

// unbind returns the bindings without that of value. It is the newest, unless an
// iterator under iter.Pull has made another since. Children share the old list.
func unbind[T any](b *sched.Binding, value *T) *sched.Binding {
	if b.Value == any(value) {
		return b.Outer
	}
	return &sched.Binding{Key: b.Key, Value: b.Value, Outer: unbind(b.Outer, value)}
}

package shared

import (
	"context"
	"net/http"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
)

func onOneWorker(f *brew.Fiber, names []string, bridge *brewhttp.Bridge) {
	sizes := map[string]int{}
	for _, name := range names {
		f.Go(func(f *brew.Fiber) error {
			var size int
			err := f.Blocking(func(context.Context) error {
				size = len(name)
				return nil
			})
			sizes[name] = size
			return err
		})
	}
	bridge.Handler(func(*brew.Fiber, http.ResponseWriter, *http.Request) error {
		requests++
		return nil
	})
}

func oneAtATime(f *brew.Fiber, names []string) {
	total := 0
	add := func(*brew.Fiber) error {
		total++
		return nil
	}
	for range names {
		f.Blocking(func(context.Context) error { return add(nil) })
		f.Go(add, brew.Thread()).Join(f)
	}
	if len(names) > 1 {
		f.Go(add, brew.Thread())
	} else {
		f.Go(add)
	}
	brew.Map(f, 1, names, func(f *brew.Fiber, _ string) (int, error) { return 0, add(f) }, brew.Thread())
}

type result struct{ size int }

func (r *result) set(size int) { r.size = size }

func (r result) with(size int) result {
	r.size = size
	return r
}

func eachItsOwn(f *brew.Fiber, results []result, byName map[int]*result, template *result) {
	var first int
	for i := range results {
		var own result
		f.Go(func(*brew.Fiber) error {
			results[i].size = 1
			results[i].set(1)
			byName[i].size = 1
			own.set(template.with(1).size)
			if i == 0 {
				first = 1
			}
			return nil
		}, brew.Thread())
	}
	_ = first
}

func locked(mu *sync.Mutex, once *sync.Once, guard *brew.Mutex[struct{}]) http.Handler {
	var a, b, c int
	count := func() {
		mu.Lock()
		defer mu.Unlock()
		a++
	}
	return brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		count()
		once.Do(func() { b++ })
		guard.With(f, func(*struct{}) { c++ })
		r.Header["Seen"] = nil
		return nil
	})
}

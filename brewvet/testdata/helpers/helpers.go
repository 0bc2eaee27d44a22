// Package helpers stands for a user's other packages and dependencies.
package helpers

import (
	"bufio"
	"io"
	"iter"
	"log"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers/deep"
)

func Retry() { deep.Backoff() }

func Connect() *deep.Client { return new(deep.Client) }

func Call(fn func()) { fn() }

func CallAll(fns ...func()) {
	for _, fn := range fns {
		fn()
	}
}

func Async(fn func()) { go fn() }

func Keep(fn func()) { kept = fn }

var kept func()

func First[T any](ch <-chan T) T { return <-ch }

func WaitFor[W interface{ Wait() }](w W) { w.Wait() }

func ReadLine(r io.Reader) (string, error) { return bufio.NewReader(r).ReadString('\n') }

func Pages() iter.Seq[int] {
	return func(yield func(int) bool) {
		for page := 0; yield(page); page++ {
			deep.Backoff()
		}
	}
}

func Excused() {
	time.Sleep(time.Microsecond) //brewvet:ignore too short to matter
}

func Pause(f *brew.Fiber) { f.Sleep(time.Second) }

func Doze(f *brew.Fiber) { time.Sleep(time.Second) }

func Describe(f *brew.Fiber) error { return f.Cause() }

func Spawn(f *brew.Fiber, fn func(*brew.Fiber) error) { f.Brew(fn) }

func Twice(f *brew.Fiber, fn func(*brew.Fiber)) {
	fn(f)
	fn(f)
}

func Follow(f *brew.Fiber, file *os.File) {
	f.Brew(func(*brew.Fiber) error { return file.Sync() })
}

func Pin() { runtime.LockOSThread() }

func WithLock(mu *sync.Mutex, fn func()) {
	mu.Lock()
	defer mu.Unlock()
	fn()
}

func LogPanic() {
	if r := recover(); r != nil {
		log.Print(r)
	}
}

func Safely(fn func()) {
	defer LogPanic()
	fn()
}

func Rethrow(r any) {
	if r != nil {
		panic(r)
	}
}

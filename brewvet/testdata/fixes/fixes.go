package fixes

import (
	"os"
	"time"

	"github.com/brew/brew"
)

func sleeps(fiber *brew.Fiber) {
	time.Sleep(time.Second) // want `freeze`
	for fiber := range 3 {
		time.Sleep(time.Duration(fiber)) // want `freeze`
	}
}

func outerFibers(f *brew.Fiber) {
	f.Brew(func(child *brew.Fiber) error { return f.Cause() }) // want `wrongfiber`
	f.Brew(func(_ *brew.Fiber) error { return f.Cause() })     // want `wrongfiber`
	f.Brew(func(*brew.Fiber) error { return f.Cause() })       // want `wrongfiber`
}

func closes(f *brew.Fiber, file *os.File, out *brew.Chan[error]) (err error) {
	defer file.Close()                    // want `earlycleanup`
	defer out.Close()                     // want `earlycleanup`
	defer func() { _ = file.Close() }()   // want `earlycleanup`
	defer func() { err = file.Close() }() // want `earlycleanup`
	f.Brew(func(f *brew.Fiber) error {
		out.Send(f, file.Sync())
		return nil
	})
	return nil
}

func drops(f *brew.Fiber) {
	brew.After(time.Second)           // want `unsynced`
	brew.After(time.Second).Into(nil) // want `unsynced`
}

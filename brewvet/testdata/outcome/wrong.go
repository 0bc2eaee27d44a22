package outcome

import (
	"context"
	"errors"
	"os"

	"github.com/brew/brew"
)

func commits(f *brew.Fiber, tx transaction) (err error) {
	defer func() { // want `^outcome: this defer decides by err, which is still nil when a cancel unwinds from brew.Fiber.Sleep; use f.Finally$`
		if err != nil {
			tx.Rollback()
			return
		}
		err = tx.Commit()
	}()
	f.Sleep(1)
	return nil
}

func removesOnFailure(f *brew.Fiber, name string, fill func(*brew.Fiber) error) error {
	var failure error
	defer func() { // want `decides by failure, .* from fill`
		if failure != nil {
			failure = errors.Join(failure, os.Remove(name))
		}
	}()
	failure = fill(f)
	return failure
}

func finish(tx transaction, err *error) {
	switch {
	case *err == nil:
		*err = tx.Commit()
	default:
		tx.Rollback()
	}
}

func settle(tx transaction, err error) {
	if err == nil {
		tx.Commit()
	}
}

func inHelpers(f *brew.Fiber, tx transaction) (err error) {
	defer finish(tx, &err)             // want `outcome`
	defer func() { settle(tx, err) }() // want `outcome`
	return f.Timeout(1, func() error {
		f.Yield()
		return nil
	})
}

func decidesOffTheWorker(f *brew.Fiber, tx transaction) (err error) {
	defer f.Blocking(func(context.Context) error { // want `outcome`
		failed := err != nil
		if failed {
			return tx.Rollback()
		}
		return tx.Commit()
	})
	f.Yield()
	return nil
}

func underATimeoutInAShield(f *brew.Fiber, tx transaction) error {
	return f.Shield(func() error {
		return f.Timeout(1, func() (err error) {
			defer finish(tx, &err) // want `outcome`
			f.Yield()
			return nil
		})
	})
}

func waitsForAChild(f *brew.Fiber, tx transaction, work func(*brew.Fiber) error) (err error) {
	defer finish(tx, &err) // want `unwinds from brew.Fiber.Scope;`
	return f.Scope(func() error {
		f.Go(work)
		return nil
	})
}

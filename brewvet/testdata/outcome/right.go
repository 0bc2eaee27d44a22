package outcome

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/brew/brew"
)

type transaction interface {
	Commit() error
	Rollback() error
}

func finally(f *brew.Fiber, tx transaction) {
	f.Finally(func(err error) error {
		if err != nil {
			return tx.Rollback()
		}
		return tx.Commit()
	})
	f.Yield()
}

func nothingUnwinds(f *brew.Fiber, tx transaction, work func(context.Context) error) (err error) {
	f.Yield()
	defer finish(tx, &err)
	f.Shield(func() error { return commits(f, tx) })
	return f.Timeout(1, func() error { return f.Blocking(work) })
}

func onlyReports(f *brew.Fiber, file io.Closer, failures interface{ Inc() }, fail func(error)) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("saving: %w", err)
			log.Printf("failed: %s", err.Error())
			failures.Inc()
			fail(err)
		}
	}()
	defer func() {
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
	}()
	defer func() {
		if err := file.Close(); err != nil {
			file.Close()
		}
	}()
	f.Yield()
	return nil
}

func knowsMore(f *brew.Fiber, tx transaction) (err error) {
	finished := false
	defer func() {
		if err != nil || !finished {
			tx.Rollback()
		}
	}()
	defer func() {
		if r := recover(); r != nil {
			tx.Rollback()
			panic(r)
		} else if err == nil {
			err = tx.Commit()
		}
	}()
	f.Yield()
	finished = true
	return nil
}

package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strconv"

	"github.com/brew/brew"
)

// runProcesses runs each node as a copy of this program, until a cancel or until all
// of them have ended.
func runProcesses(f *brew.Fiber, nodes int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = f.Scope(func() error {
		for id := 1; id <= nodes; id++ {
			f.Go(func(f *brew.Fiber) error {
				return f.Blocking(func(ctx context.Context) error { return runProcess(ctx, self, id) })
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.New("every node has ended")
}

// runProcess kills its process when ctx ends. A node has to survive that anyway.
func runProcess(ctx context.Context, program string, id int) error {
	cmd := exec.CommandContext(ctx, program, append([]string{"-node", strconv.Itoa(id)}, os.Args[1:]...)...)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	slog.Info("started", "node", id, "pid", cmd.Process.Pid)
	if err := cmd.Wait(); ctx.Err() == nil {
		slog.Warn("ended", "node", id, "err", err)
	}
	return nil
}

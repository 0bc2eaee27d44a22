//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A processGroup holds the processes of one trial. They end with it or with its
// context, and also if this program is killed.
type processGroup struct {
	ctx       context.Context
	dir       string // for their files
	processes []*process
}

// A process is a program that runs until its group stops.
type process struct {
	command *exec.Cmd
	input   io.Writer
	output  *bufio.Scanner
}

// command returns a command that is interrupted when the group's context ends.
func (g *processGroup) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(g.ctx, program, args...)
	command.Stderr = os.Stderr
	// A kill would have PostgreSQL leave its shared memory behind.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGINT) }
	command.WaitDelay = 5 * time.Second
	return command
}

// start runs a command. If its Stderr is nil, that joins its output.
func (g *processGroup) start(command *exec.Cmd) (*process, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if command.Stderr == nil {
		command.Stderr = command.Stdout
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command, input, bufio.NewScanner(output)}
	g.processes = append(g.processes, p)
	return p, nil
}

// startUntil starts a command, and waits for a line of output that has marker in
// it. It returns the rest of that line.
func (g *processGroup) startUntil(command *exec.Cmd, marker string) (*process, string, error) {
	p, err := g.start(command)
	if err != nil {
		return nil, "", err
	}
	var said strings.Builder
	for p.output.Scan() {
		if _, rest, found := strings.Cut(p.output.Text(), marker); found {
			return p, rest, nil
		}
		fmt.Fprintln(&said, p.output.Text())
	}
	return nil, "", fmt.Errorf("%s ended before it said %q\n%s", command, marker, &said)
}

// startExample builds the program in dir, which is relative to the repository's
// root, and runs it with -addr. It returns the port that the program listens on.
func (g *processGroup) startExample(dir string, stderr io.Writer, args ...string) (*process, int, error) {
	program, err := g.build(dir)
	if err != nil {
		return nil, 0, err
	}
	command := g.command(program, append(args, "-addr", anyPort)...)
	command.Stderr = stderr
	p, address, err := g.startUntil(command, "listening on ")
	if err != nil {
		return nil, 0, err
	}
	port, err := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
	return p, port, err
}

// build returns the path of the program whose source is in dir.
func (g *processGroup) build(dir string) (string, error) {
	root, err := g.command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/brew/brew").Output()
	if err != nil {
		return "", fmt.Errorf("finding the source of brew; run this command in bench: %w", err)
	}
	program := filepath.Join(g.dir, strings.ReplaceAll(dir, "/", "-"))
	source := filepath.Join(strings.TrimSpace(string(root)), dir)
	if err := g.command("go", "build", "-C", source, "-buildvcs=false", "-o", program).Run(); err != nil {
		return "", fmt.Errorf("building %s: %w", dir, err)
	}
	return program, nil
}

// stop ends the processes, newest first, so that none misses what it depends on.
func (g *processGroup) stop() {
	for _, p := range slices.Backward(g.processes) {
		_ = p.command.Cancel() // it may have ended already
		_ = p.command.Wait()   // one that has failed has said why
	}
}

// cpuUsed returns the CPU time of all the threads of p, the kernel's share included.
func (p *process) cpuUsed() (time.Duration, error) {
	const scheduled = 2 // the kind of clock that clock_getcpuclockid(3) gives
	var used unix.Timespec
	err := unix.ClockGettime(^int32(p.command.Process.Pid)<<3|scheduled, &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

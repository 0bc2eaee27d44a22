//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// roleVariable holds the role of a child process, as JSON.
const roleVariable = "BREW_BENCH_NET_ROLE"

// A role tells a child process what to be.
type role struct {
	Trial    trial
	Server   int // an index into serversOf,
	LoadPort int // unless this is set
}

// A child answers each question, a line, with a number.
const (
	askPort   = "port"
	askCPU    = "cpu"    // microseconds so far, the kernel's included
	askMemory = "memory" // bytes of live heap and of stacks
	askBurst  = "burst"  // send one, and say how many requests it had
)

// A child is this program in another process.
type child struct {
	command   *exec.Cmd
	questions io.WriteCloser
	answers   io.Reader
}

func (c *child) start(r role, cores int) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	command := exec.Command(program)
	command.Env = append(os.Environ(), roleVariable+"="+string(encoded), fmt.Sprint("GOMAXPROCS=", cores))
	command.Stderr = os.Stderr
	if c.questions, err = command.StdinPipe(); err != nil {
		return err
	}
	if c.answers, err = command.StdoutPipe(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	c.command = command
	return nil
}

func (c *child) ask(question string) (answer float64, err error) {
	if _, err = fmt.Fprintln(c.questions, question); err == nil {
		_, err = fmt.Fscanln(c.answers, &answer)
	}
	if err != nil {
		return 0, fmt.Errorf("asking a child process for %s: %w", question, err)
	}
	return answer, nil
}

func (c *child) stop() {
	if c.command != nil {
		c.questions.Close()
		_ = c.command.Wait() // a child that fails has said why
	}
}

// runAsChild reports whether this process has a role, once it has played it.
func runAsChild() bool {
	encoded, ok := os.LookupEnv(roleVariable)
	if !ok {
		return false
	}
	var r role
	check(json.Unmarshal([]byte(encoded), &r))
	answers := map[string]func() int64{askCPU: cpuUsed, askMemory: memoryHeld}
	if r.LoadPort != 0 {
		answers[askBurst] = connect(r.Trial, r.LoadPort).burst
	} else {
		listening := make(chan int, 1)
		go func() { log.Fatal(serversOf(r.Trial.Work)[r.Server](r.Trial, listening)) }()
		answers[askPort] = func() int64 { return int64(<-listening) }
	}

	// A blocking read would keep the only core from the server for a while.
	check(syscall.SetNonblock(syscall.Stdin, true))
	for questions := bufio.NewScanner(os.NewFile(uintptr(syscall.Stdin), "questions")); questions.Scan(); {
		fmt.Println(answers[questions.Text()]())
	}
	return true
}

func cpuUsed() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1000
}

func memoryHeld() int64 {
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// check ends a child process that has met an error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

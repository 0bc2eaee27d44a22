//go:build linux

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// roleVariable holds the role of a child process, as JSON.
const roleVariable = "BREW_BENCH_ROLE"

// A role tells a child, which is this program in another process, what to be.
type role struct {
	Trial    trial
	Server   int // an index into serversOf,
	LoadPort int // unless this is set
}

// A child answers each question, a line, with a number.
const (
	askPort   = "port"
	askMemory = "memory" // bytes of live heap and of stacks
	askBurst  = "burst"  // send one, and say how many requests it had
)

// startServer starts one of [serversOf], and returns its port.
func (g *processGroup) startServer(t trial, index int) (*process, int, error) {
	server, err := g.startChild(role{Trial: t, Server: index}, t.Cores)
	if err != nil {
		return nil, 0, err
	}
	port, err := server.ask(askPort)
	return server, int(port), err
}

// startLoad starts the load for a server.
func (g *processGroup) startLoad(t trial, server *process, port int) (entrant, error) {
	load, err := g.startChild(role{Trial: t, LoadPort: port}, 1)
	burst := func() (float64, time.Duration, error) {
		began := time.Now()
		requests, err := load.ask(askBurst)
		return requests, time.Since(began), err
	}
	return entrant{server: server, burst: burst}, err
}

func (g *processGroup) startChild(r role, cores int) (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	command := g.command(program)
	command.Env = append(os.Environ(), roleVariable+"="+string(encoded), fmt.Sprint("GOMAXPROCS=", cores))
	return g.start(command)
}

func (p *process) ask(question string) (float64, error) {
	if _, err := fmt.Fprintln(p.input, question); err != nil || !p.output.Scan() {
		return 0, fmt.Errorf("asking a child process for %s: %w", question, cmp.Or(err, p.output.Err(), io.EOF))
	}
	return strconv.ParseFloat(p.output.Text(), 64)
}

// runAsChild reports whether this process has a role, once it has played it.
func runAsChild() bool {
	encoded, ok := os.LookupEnv(roleVariable)
	if !ok {
		return false
	}
	var r role
	check(json.Unmarshal([]byte(encoded), &r))
	answers := map[string]func() int64{askMemory: memoryHeld}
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

func memoryHeld() int64 {
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

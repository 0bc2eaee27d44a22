// Raft is a key-value store that three processes replicate with go.etcd.io/raft. Its
// tests run the same code on simulated hosts, under crashes and partitions. Start
// reading at node.go, and then at simulation_test.go.
//
// On its own it starts the three nodes, which keep their logs in raft-data:
//
//	go run .
//
// With a command it is their client:
//
//	go run . put greeting hello
//	go run . append greeting ", world"
//	go run . get greeting
//
// Kill the leader with kill -9, and the other two go on. This brings node 1 back:
//
//	go run . -node 1
//
// A real store would also compact its log, forget old clients, let its members
// change, and check who connects. This one does none of that.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brew/brew"
)

const commandTimeout = 30 * time.Second

func main() {
	cluster := flag.String("cluster", "127.0.0.1:7101,127.0.0.1:7102,127.0.0.1:7103", "the `addresses` of the nodes")
	dir := flag.String("dir", "raft-data", "the `directory` for the nodes' logs")
	id := flag.Int("node", 0, "be only the node with this `number`, counting from 1")
	flag.Parse()
	addresses := strings.Split(*cluster, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills the process
	err := brew.Run(ctx, func(f *brew.Fiber) error {
		switch {
		case flag.NArg() > 0:
			return runCommand(f, addresses, flag.Args())
		case *id != 0:
			return runNode(f, addresses, *id, *dir)
		}
		return runProcesses(f, len(addresses))
	})
	if err != nil && !errors.Is(err, brew.ErrCanceled) {
		log.Fatal(err)
	}
}

func runNode(f *brew.Fiber, addresses []string, id int, dir string) error {
	if id < 1 || id > len(addresses) {
		return fmt.Errorf("-node must be from 1 to %d", len(addresses))
	}
	disk, err := openBoltDisk(f, filepath.Join(dir, fmt.Sprintf("node%d.db", id)))
	if err != nil {
		return err
	}
	n, err := newNode(f, addresses, id, disk, slog.With("node", id))
	if err != nil {
		return err
	}
	return n.run(f, (*node).submit)
}

func runCommand(f *brew.Fiber, addresses, args []string) error {
	var c command
	switch op := operation(args[0]); {
	case op == opGet && len(args) == 2:
		c = command{Op: op, Key: args[1]}
	case (op == opPut || op == opAppend) && len(args) == 3:
		c = command{Op: op, Key: args[1], Value: args[2]}
	default:
		return errors.New("the commands are: get KEY, put KEY VALUE, append KEY VALUE")
	}
	value, err := brew.Timeout(f, commandTimeout, func() (string, error) { return newClient(f, addresses).do(f, c) })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer in %v, though a write may still take effect; are most of the nodes running?", commandTimeout)
	}
	if err == nil && c.Op == opGet {
		fmt.Println(value)
	}
	return err
}

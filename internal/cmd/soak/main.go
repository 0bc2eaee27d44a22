// Soak runs brew under a mixed load for a long time, and exits with status 1 on
// the first fault:
//
//	go run ./internal/cmd/soak -for 10m
//
// Its workloads run side by side, across workers, plain goroutines and loopback
// sockets, with panics and cancels. Each keeps its scope and its queues for the
// whole run, and after every batch accounts for each item and call. A workload
// that stops making progress has lost a wake-up. Memory must stay flat, and no
// goroutine or descriptor may be left at the end.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"
)

func main() {
	s := soak{workloads: workloads, out: os.Stdout}
	flag.DurationVar(&s.length, "for", 10*time.Second, "how long to run")
	flag.DurationVar(&s.patience, "patience", time.Minute, "how long a workload may make no progress")
	flag.Parse()
	if flag.NArg() > 0 || s.length <= 0 || s.patience <= 0 {
		fmt.Fprintln(os.Stderr, "soak takes only flags, with positive durations such as -for 10m")
		os.Exit(2)
	}
	if err := s.run(); err != nil {
		fmt.Fprintln(os.Stderr, "FAULT:", err)
		os.Exit(1)
	}
	fmt.Println("ok")
}

var workloads = []workload{
	{"relay", relay},
	{"pipeline", pipeline},
	{"choices", choices},
	{"inbox", inboxTraffic},
	{"calls", callTraffic},
	{"scopes", scopes},
	{"transactions", transactions},
	{"Go channels", goChannels},
	{"resources", resources},
	{"iterators", iterators},
	{"sockets", sockets},
}

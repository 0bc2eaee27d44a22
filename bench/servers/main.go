//go:build linux

// Command servers measures whole servers on brew beside their peers in ordinary Go,
// and prints the table as Markdown.
//
// Each server has a process, and so has its load. They all stay up, and alternate at
// short bursts, so that a change in the machine's speed hits all alike.
//
//	go run ./servers                  the whole table
//	go run ./servers -run 'TLS|Chat'  the rows whose names match
//	go run ./servers -sockets         brewnet by cores and connections, beside gnet too
//
// The rows of the examples need Debian's postgresql and redis-server.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
)

func main() {
	log.SetFlags(0)
	if runAsChild() {
		return
	}
	only := regexp.MustCompile("")
	flag.TextVar(only, "run", only, "measure only the rows whose names match this `regexp`")
	rounds := flag.Int("rounds", 11, "how many bursts to take the median of")
	sockets := flag.Bool("sockets", false, "print the tables of brewnet, in which a row is named like echo/cores=1/conns=1000")
	flag.Parse()
	if *rounds < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	printTable := printWholeServers
	if *sockets {
		printTable = printSockets
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%s %s/%s, %d cores, medians of %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	check(printTable(ctx, os.Stdout, only, *rounds))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// ratios divides two servers' samples round by round.
func ratios(dividends, divisors []float64) []float64 {
	quotients := make([]float64, len(dividends))
	for round := range quotients {
		quotients[round] = dividends[round] / divisors[round]
	}
	return quotients
}

// check ends a process that has met an error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

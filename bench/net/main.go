//go:build unix

// Command net measures what a request and an idle connection cost a server built
// on brewnet, beside one with a goroutine for each connection and one on gnet.
//
// Each server has a process, and so has its load. They all stay up, and take
// turns at short bursts, so that a change in the machine's speed hits all alike.
//
//	go run ./net                          the whole table
//	go run ./net -conns 1000 -cores 1     a part of it
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// fewestForMemory is how many connections it takes for their memory to stand out.
const fewestForMemory = 1000

func main() {
	log.SetFlags(0)
	if runAsChild() {
		return
	}
	conns := counts{10, 1000, 10_000}
	cores := counts(slices.Compact([]int{1, runtime.NumCPU()}))
	flag.Var(&conns, "conns", "the numbers of connections, with commas between")
	flag.Var(&cores, "cores", "the servers' GOMAXPROCS, with commas between")
	rounds := flag.Int("rounds", 5, "how many bursts to take the median of")
	requests := flag.Int("requests", 10_000, "the requests of one burst, and at least one for each connection")
	flag.Parse()
	if *rounds < 1 || *requests < 1 {
		log.Fatal("-rounds and -requests must be positive")
	}

	fmt.Printf("%s %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| Work | Cores | Connections | CPU, µs: brew / goroutines / gnet | Ratio | Idle bytes: brew / goroutines / gnet | Ratio |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for _, work := range []string{echoWork, lookupWork} {
		for _, c := range cores {
			for _, n := range conns {
				t := trial{Work: work, Cores: c, Conns: n, Requests: *requests}
				costs, err := t.run(*rounds)
				if err != nil {
					fmt.Fprintln(os.Stderr, "If descriptors ran out, raise ulimit -Hn or lower -conns.")
					log.Fatal(err)
				}
				printRow(t, costs)
			}
		}
	}
}

// printRow prints the costs of the servers, which are in the order of [servers].
func printRow(t trial, costs []cost) {
	ours, theirs, gnet := costs[0], costs[1], costs[2]
	ratios := make([]float64, len(ours.cpu))
	for round := range ratios {
		ratios[round] = ours.cpu[round] / theirs.cpu[round]
	}
	memory := " | "
	if t.Conns >= fewestForMemory {
		memory = fmt.Sprintf("%.0f / %.0f / %.0f | %s", ours.idle, theirs.idle, gnet.idle, marked(ours.idle/theirs.idle))
	}
	fmt.Printf("| %s | %d | %d | %.2f / %.2f / %.2f | %s | %s |\n", t.Work, t.Cores, t.Conns,
		median(ours.cpu), median(theirs.cpu), median(gnet.cpu), marked(median(ratios)), memory)
}

func marked(ratio float64) string {
	if ratio > 1 {
		return fmt.Sprintf("%.2f ✗", ratio)
	}
	return fmt.Sprintf("%.2f", ratio)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// counts is a flag that lists positive numbers.
type counts []int

func (c *counts) String() string { return fmt.Sprint([]int(*c)) }

func (c *counts) Set(text string) error {
	*c = nil
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a positive number", field)
		}
		*c = append(*c, n)
	}
	return nil
}

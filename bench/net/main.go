//go:build unix

// Command net measures what a request and an idle connection cost a server built
// on brewnet, beside one with a goroutine for each connection and one on gnet.
//
// Each server has a process, and so has its load. They all stay up, and take
// turns at short bursts, so that a change in the machine's speed hits all alike.
//
//	go run ./net                          the whole table
//	go run ./net -conns 1000 -cores 1     a part of it
//	go run ./net -work chat               one kind of work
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

// columns is how many servers the table has room for.
const columns = 4

func main() {
	log.SetFlags(0)
	if runAsChild() {
		return
	}
	conns := counts{10, 1000, 10_000}
	cores := counts(slices.Compact([]int{1, runtime.NumCPU()}))
	flag.Var(&conns, "conns", "the numbers of connections, with commas between")
	flag.Var(&cores, "cores", "the servers' GOMAXPROCS, with commas between")
	members := counts{60, 1000}
	flag.Var(&members, "members", "the sizes of the chat room, with commas between")
	only := flag.String("work", "", "measure only the works whose name contains this")
	rounds := flag.Int("rounds", 5, "how many bursts to take the median of")
	requests := flag.Int("requests", 10_000, "the requests of one burst, and at least one for each connection")
	flag.Parse()
	if *rounds < 1 || *requests < 1 {
		log.Fatal("-rounds and -requests must be positive")
	}

	fmt.Printf("%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	printHeading("CPU for a request")
	var memory []string
	for _, work := range []string{echoWork, lookupWork, tlsWork, chatWork} {
		if !strings.Contains(work, *only) {
			continue
		}
		sizes := conns
		if work == chatWork {
			sizes = members
		}
		for _, c := range cores {
			for _, n := range sizes {
				t := trial{Work: work, Cores: c, Conns: n, Requests: *requests}
				costs, err := t.run(*rounds)
				if err != nil {
					fmt.Fprintln(os.Stderr, "If descriptors ran out, raise ulimit -Hn or lower -conns.")
					log.Fatal(err)
				}
				fmt.Println(row(t, costs, "%.3g µs", func(c cost) []float64 { return c.cpu }))
				if n >= fewestForMemory && n == slices.Max(sizes) {
					memory = append(memory, row(t, costs, "%.0f B", func(c cost) []float64 { return []float64{c.idle} }))
				}
			}
		}
	}
	if memory != nil {
		printHeading("Memory for an idle connection")
		fmt.Println(strings.Join(memory, "\n"))
	}
}

func printHeading(measure string) {
	fmt.Printf("\n%s, and its ratio to that of the goroutines:\n\n", measure)
	fmt.Println("| Work | Cores | Connections | Goroutines | brewnet | with `WhenReadable` | gnet |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
}

// row gives the median of each server's samples. A ratio is the median of the
// ratios within a round.
func row(t trial, costs []cost, format string, samplesOf func(cost) []float64) string {
	yardstick := samplesOf(costs[0])
	text := fmt.Sprintf("| %s | %d | %d | "+format+" |", t.Work, t.Cores, t.Conns, median(yardstick))
	for _, c := range costs[1:] {
		samples := samplesOf(c)
		ratios := make([]float64, len(samples))
		for round, sample := range samples {
			ratios[round] = sample / yardstick[round]
		}
		text += fmt.Sprintf(" "+format+" (%.2f) |", median(samples), median(ratios))
	}
	return text + strings.Repeat(" |", columns-len(costs))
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

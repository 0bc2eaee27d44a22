//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const (
	manyConns     = 10_000
	socketColumns = 4 // how many servers the table has room for
)

// printSockets prints what a request and an idle connection cost a server on brewnet,
// beside one with a goroutine for each connection and one on gnet.
func printSockets(ctx context.Context, out io.Writer, only *regexp.Regexp, rounds int) error {
	var memory []string
	printSocketHeading(out, cpuTime)
	for _, work := range []string{echoWork, lookupWork, tlsWork} {
		for _, cores := range slices.Compact([]int{1, runtime.NumCPU()}) {
			for _, conns := range []int{10, 1000, manyConns} {
				if !only.MatchString(fmt.Sprintf("%s/cores=%d/conns=%d", work, cores, conns)) {
					continue
				}
				t := trial{Work: work, Cores: cores, Conns: conns, Requests: manyConns}
				costs, err := t.run(ctx, rounds)
				if err != nil {
					return fmt.Errorf("%w\nIf descriptors ran out, raise ulimit -Hn above %d", err, conns)
				}
				fmt.Fprintln(out, socketRow(t, costs, cpuTime))
				if conns == manyConns {
					memory = append(memory, socketRow(t, costs, idleMemory))
				}
			}
		}
	}
	if memory != nil {
		printSocketHeading(out, idleMemory)
		fmt.Fprintln(out, strings.Join(memory, "\n"))
	}
	return nil
}

func printSocketHeading(out io.Writer, m measure) {
	fmt.Fprintf(out, "\n%s, and its ratio to that of the goroutines:\n\n", m.name)
	fmt.Fprintln(out, "| Work | Cores | Connections | Goroutines | brewnet | with `WhenReadable` | gnet |")
	fmt.Fprintln(out, "|---|--:|--:|--:|--:|--:|--:|")
}

func socketRow(t trial, costs []cost, m measure) string {
	text := fmt.Sprintf("| %s | %d | %d | %s |", t.Work, t.Cores, t.Conns, m.show(costs[0]))
	for _, c := range costs[1:] {
		text += fmt.Sprintf(" %s (%.2f) |", m.show(c), median(ratios(m.samples(c), m.samples(costs[0]))))
	}
	return text + strings.Repeat(" |", socketColumns-len(costs))
}

// Command bench times brew beside the ordinary ways to do the same work in Go,
// interleaved in one process, and prints the ratios as a Markdown table.
//
//	go run .                  every contest, then scale and memory
//	go run . -run Select -v   some contests, with the time of every peer
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

var (
	pattern = flag.String("run", "", "only the rows that match this regular expression")
	rounds  = flag.Int("rounds", 7, "how many timings to take the median of")
	length  = flag.Duration("time", 50*time.Millisecond, "the length of one timing")
	byCPU   = flag.Bool("cpu", false, "count CPU time, which other work on the machine disturbs less")
	verbose = flag.Bool("v", false, "print the time of every peer")
	profile = flag.String("cpuprofile", "", "write a CPU profile of brew's side to this file, in place of the table")
)

func main() {
	log.SetFlags(0)
	if runProbe() {
		return
	}
	flag.Parse()
	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		log.Fatalf("-run: %v", err)
	}
	if *rounds < 1 || *length <= 0 {
		log.Fatal("-rounds and -time must be positive")
	}
	contests := slices.DeleteFunc(allContests(), func(c contest) bool { return !wanted.MatchString(c.name) })
	checks := slices.DeleteFunc(allChecks(), func(c check) bool { return !wanted.MatchString(c.name) })
	switch {
	case len(contests) == 0 && len(checks) == 0:
		log.Fatalf("-run %q matches no row", *pattern)
	case *profile != "":
		if err := writeProfile(contests); err != nil {
			log.Fatal(err)
		}
	default:
		fmt.Printf("%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		printContests(contests)
		printChecks(checks)
	}
}

func allContests() []contest {
	return slices.Concat(serviceContests(), childContests(), channelContests(), waitContests(), inboxContests(), callContests(),
		parallelContests(), borderContests(), kitContests())
}

func printContests(contests []contest) {
	if len(contests) == 0 {
		return
	}
	fmt.Println("\n| Work | Goal | Ratio, 1 core | Ratio, all cores | brew, ns | Fastest peer, ns |")
	fmt.Println("|---|--:|--:|--:|--:|---|")
	for _, c := range contests {
		one, all := c.hold(1), c.hold(runtime.NumCPU())
		peer := one.peer
		if all.peer != peer {
			peer += " / " + all.peer
		}
		fmt.Printf("| %s | %s | %s | %s | %.0f / %.0f | %.0f / %.0f %s |\n",
			c.name, c.goalText(), c.ratioText(one), c.ratioText(all), one.brew, all.brew, one.best, all.best, peer)
	}
}

func printChecks(checks []check) {
	if len(checks) == 0 {
		return
	}
	fmt.Println("\n| Measure | At most | Measured |")
	fmt.Println("|---|--:|--:|")
	for _, c := range checks {
		got := c.measure()
		fmt.Printf("| %s | %g | %s |\n", c.name, c.limit, marked(fmt.Sprintf("%.2f", got), got > c.limit))
	}
}

func marked(figure string, missed bool) string {
	if missed {
		return figure + " ✗"
	}
	return figure
}

func writeProfile(contests []contest) error {
	file, err := os.Create(*profile)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	for _, c := range contests {
		c.brew.run(c.brew.calibrate(c.batch, 2*time.Second))
	}
	pprof.StopCPUProfile()
	return file.Close()
}

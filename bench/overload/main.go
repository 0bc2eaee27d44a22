// Overload measures an HTTP service that is offered more than it can do: through
// brewhttp, and as plain net/http with and without a bounded queue. It needs wrk,
// and takes about 45 seconds.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"text/tabwriter"
	"time"
)

func main() {
	seconds := flag.Int("seconds", 5, "length of each of the nine runs, at least 2")
	flag.Parse()
	if *seconds < 2 {
		log.Fatal("-seconds must be at least 2")
	}
	if err := compare(os.Stdout, time.Duration(*seconds)*time.Second); err != nil {
		log.Fatal(err)
	}
}

// crowd is as many connections as fit under the usual limit of 1,024 descriptors.
const crowd = 900

func compare(out io.Writer, d time.Duration) error {
	fmt.Fprintf(out, "Each request holds one of %d slots for %v; a bounded queue holds %d more.\n\n", slots, workTime, queueLength)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "server\tload\toffered/s\tgood/s\tof peak\tp50 ms\tp99 ms\tworst ms\tMB half-way\tMB at end\t")
	for _, s := range servers {
		// Enough clients to keep every slot busy, and too few to be refused.
		peak, err := measure(s, load{connections: 2 * slots}, d)
		if err != nil {
			return err
		}
		// With a bounded queue, a third of the requests wait in it and the rest take no time.
		pause := time.Duration(crowd / (3 * peak.goodRate) * float64(time.Second))
		waitsInQueue := (slots + queueLength) * workTime / slots
		triple, err := measure(s, load{connections: crowd, pause: pause - waitsInQueue/3}, d)
		if err != nil {
			return err
		}
		flood, err := measure(s, load{connections: crowd}, d)
		if err != nil {
			return err
		}
		for i, r := range []result{peak, triple, flood} {
			fmt.Fprintf(table, "%s\t%s\t%.0f\t%.0f\t%.0f%%\t%.0f\t%.0f\t%.0f\t%.1f\t%.1f\t\n",
				s.name, []string{"peak", "3x", "flood"}[i], r.offeredRate, r.goodRate, 100*r.goodRate/peak.goodRate,
				milliseconds(r.p50), milliseconds(r.p99), milliseconds(r.worst), r.memoryHalfWay/1e6, r.memoryAtEnd/1e6)
		}
	}
	return table.Flush()
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// measure starts a server, and watches it while wrk runs for d.
func measure(s server, l load, d time.Duration) (result, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return result{}, err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	m := &meter{next: s.start(ctx)}
	httpServer := &http.Server{Handler: m}
	defer httpServer.Close()
	go httpServer.Serve(listener) //nolint:errcheck // a failure shows as wrk's socket errors

	watched := make(chan result, 1)
	go func() {
		time.Sleep(time.Second) // for the connections to open and the queue to fill
		watched <- m.watch(d - 1300*time.Millisecond)
	}()
	worst, err := l.run("http://"+listener.Addr().String(), d)
	if err != nil {
		return result{}, err
	}
	r := <-watched
	r.worst = worst
	return r, nil
}

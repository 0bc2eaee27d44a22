package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A load is a number of clients, each of which sends a request, waits for the
// answer and pauses.
type load struct {
	connections int
	pause       time.Duration // on average; random, so that clients do not keep step
}

const (
	summaryScript = `
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("summary: %d %d\n", latency.max, e.connect + e.read + e.write + e.timeout))
end
`
	pauseScript = `
function delay() return math.random(0, %d) end
`
)

// run has wrk offer the load for d, and returns the worst latency that it saw.
func (l load) run(url string, d time.Duration) (worst time.Duration, err error) {
	script, err := os.CreateTemp("", "overload-*.lua")
	if err != nil {
		return 0, err
	}
	defer os.Remove(script.Name())
	text := summaryScript
	if l.pause > 0 {
		text += fmt.Sprintf(pauseScript, 2*l.pause.Milliseconds())
	}
	_, err = script.WriteString(text)
	if err = errors.Join(err, script.Close()); err != nil {
		return 0, err
	}

	out, err := exec.Command("wrk", "--threads=1", "--timeout=10s", "--script="+script.Name(),
		fmt.Sprint("--connections=", l.connections), fmt.Sprint("--duration=", int(d.Seconds())), url).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("running wrk, which Debian has in the package wrk: %w\n%s", err, out)
	}
	var microseconds, socketErrors int
	_, summary, _ := strings.Cut(string(out), "summary: ")
	if _, err := fmt.Sscan(summary, &microseconds, &socketErrors); err != nil || socketErrors > 0 {
		return 0, fmt.Errorf("wrk did not run cleanly:\n%s", out)
	}
	return time.Duration(microseconds) * time.Microsecond, nil
}

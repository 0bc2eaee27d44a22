package banktest

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// The program itself is terminated while a transfer waits for the upstreams.
func testSIGTERM(x *fixture) {
	if runtime.GOOS == "windows" {
		x.Skip("Windows has no SIGTERM")
	}
	release := make(chan struct{})
	x.mood = func(ctx context.Context, _ string) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return nil
	}
	standIns := x.startStandIns()

	var stderr strings.Builder
	program := exec.CommandContext(x.Context(), os.Args[0], "-addr", "127.0.0.1:0", "-db", x.source,
		"-screen", standIns.ScreenURL, "-limits", standIns.LimitsAddr, "-trace")
	program.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	program.Stderr = &stderr
	pipe, err := program.StdoutPipe()
	check(x.T, err)
	check(x.T, program.Start())
	stdout := bufio.NewReader(pipe)
	line, err := stdout.ReadString('\n')
	check(x.T, err)
	x.connect(strings.TrimSpace(strings.TrimPrefix(line, "listening on ")))

	var client sync.WaitGroup
	client.Go(func() { x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 10)) })
	x.eventually("the transfer is in flight", func() bool { return x.calls.get("screen") > 0 })
	check(x.T, program.Process.Signal(syscall.SIGTERM))
	x.eventually("the program stops listening", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(x.url, "http://"))
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
	close(release)
	client.Wait()

	spans, _ := stdout.ReadString(0) // up to the end
	if err := program.Wait(); err != nil || strings.Contains(stderr.String(), "level=ERROR") {
		x.Errorf("the program ended with %v:\n%s", err, &stderr)
	}
	if !strings.Contains(spans, `"Name":"move"`) {
		x.Errorf("the spans of the last transfer were not flushed:\n%s", spans)
	}
}

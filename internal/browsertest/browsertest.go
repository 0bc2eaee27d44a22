// Package browsertest drives headless Chromium, for tests of the HTML that brew
// writes. A test that uses it is skipped where there is no browser.
package browsertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/brew/brew/internal/testkit"
)

// patience is how long a browser may take over anything, on a busy machine.
const patience = time.Minute

// A Browser is a running Chromium. It is slow to start, so let subtests share one,
// though not in parallel. It speaks the DevTools protocol over a pair of pipes, and so
// opens no port.
type Browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
}

// Launch starts a browser with any extra flags. The browser ends with the test.
func Launch(t *testing.T, flags ...string) *Browser {
	t.Helper()
	cmd := exec.Command(findBrowser(t),
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--remote-debugging-pipe",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir="+t.TempDir())
	cmd.Args = append(cmd.Args, flags...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium will not start as root otherwise
	}
	input, commands, err := os.Pipe()
	testkit.NoError(t, err)
	defer input.Close()
	replies, output, err := os.Pipe()
	testkit.NoError(t, err)
	defer output.Close()
	cmd.ExtraFiles = []*os.File{input, output}
	// Its child processes inherit this, so Wait returns only once they have stopped
	// writing to the profile.
	cmd.Stderr = io.Discard
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		commands.Close() // which ends the browser
		stuck := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		defer stuck.Stop()
		_ = cmd.Wait()
		replies.Close()
	})
	return &Browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

func findBrowser(t *testing.T) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a child process cannot inherit the pipes")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no chromium on PATH")
	return ""
}

// params are the arguments of a command.
type params map[string]any

// call sends a command and decodes its result, unless result is nil. An empty
// session means the browser itself.
func (b *Browser) call(session, method string, args params, result any) error {
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, session, method, args})
	if err != nil {
		return err
	}
	if _, err := b.commands.Write(append(command, 0)); err != nil {
		return err
	}
	if err := b.replies.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	for {
		message, err := b.reader.ReadBytes(0)
		if err != nil {
			return err
		}
		var reply struct {
			ID            int
			Result, Error json.RawMessage
		}
		switch err := json.Unmarshal(message[:len(message)-1], &reply); {
		case err != nil:
			return err
		case reply.ID != b.lastID: // an event
		case reply.Error != nil:
			return fmt.Errorf("the browser says %s", reply.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

package main

// This file is the demonstration. A real service would leave it out.

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/brew/brew"
)

const (
	requests = 600
	senders  = 48 // more than three members have room for
)

func demonstrate(ctx context.Context, out io.Writer, url string) error {
	if url == "" {
		broker, err := startBroker()
		if err != nil {
			return err
		}
		defer broker.Shutdown()
		url = broker.ClientURL()
	}
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()

	var members []*process
	for _, name := range []string{"one", "two", "three"} {
		member, err := startMember(url, name)
		if err != nil {
			return err
		}
		defer member.kill()
		members = append(members, member)
	}

	fmt.Fprintf(out, "Sending %d requests through %s, and stopping member one half-way.\n\n", requests, conn.ConnectedUrlRedacted())
	t := &tally{conn: conn, answered: map[string]int{}, refused: map[string]int{}}
	err = brew.Run(ctx, func(f *brew.Fiber) error {
		numbers := make([]int, requests)
		for i := range numbers {
			numbers[i] = i
		}
		_, err := brew.Map(f, senders, numbers, func(f *brew.Fiber, i int) (struct{}, error) {
			if i == requests/2 {
				members[0].interrupt()
			}
			return struct{}{}, t.send(f, fmt.Sprint("request ", i))
		})
		return err
	})
	if err != nil {
		return err
	}
	return t.report(out, members)
}

func startBroker() (*server.Server, error) {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	if err != nil {
		return nil, err
	}
	broker.Start()
	if !broker.ReadyForConnections(10 * time.Second) {
		broker.Shutdown()
		return nil, errors.New("the NATS server did not start")
	}
	return broker, nil
}

// A tally counts replies by member.
type tally struct {
	conn              *nats.Conn
	answered, refused map[string]int
}

// send repeats a request while it is refused. One that gets no reply is an error.
func (t *tally) send(f *brew.Fiber, text string) error {
	for {
		reply, err := brew.Blocking(f, func(ctx context.Context) (*nats.Msg, error) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			return t.conn.RequestWithContext(ctx, subject, []byte(text))
		})
		if err != nil {
			return fmt.Errorf("%s was lost: %w", text, err)
		}
		member, outcome := reply.Header.Get(memberHeader), reply.Header.Get(outcomeHeader)
		switch {
		case outcome == busy:
			t.refused[member]++
			f.Sleep(workTime)
		case outcome == done && string(reply.Data) == strings.ToUpper(text):
			t.answered[member]++
			return nil
		default:
			return fmt.Errorf("%s got %s %q from %s", text, outcome, reply.Data, member)
		}
	}
}

// report stops the members, and checks their own counts against the replies.
func (t *tally) report(out io.Writer, members []*process) error {
	fmt.Fprintf(out, "%-6s %9s %9s %9s\n", "member", "finished", "answered", "refused")
	for _, member := range members {
		finished, err := member.stop()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-6s %9d %9d %9d\n", member.name, finished, t.answered[member.name], t.refused[member.name])
		if finished != t.answered[member.name] {
			return fmt.Errorf("the counts of member %s differ", member.name)
		}
	}
	fmt.Fprintln(out, "\nEvery request was answered, once.")
	return nil
}

// A process is a member that runs as a copy of this program.
type process struct {
	name        string
	cmd         *exec.Cmd
	out         *bufio.Reader
	interrupted bool
}

func startMember(url, name string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-url", url, "-member", name)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{name: name, cmd: cmd, out: bufio.NewReader(out)}
	if _, err := fmt.Fscanf(p.out, "ready\n"); err != nil {
		p.kill()
		return nil, fmt.Errorf("member %s did not start: %w", name, err)
	}
	return p, nil
}

func (p *process) interrupt() {
	if !p.interrupted && p.cmd.Process.Signal(os.Interrupt) != nil {
		_ = p.cmd.Process.Kill() // as on Windows; stop will report it
	}
	p.interrupted = true
}

// stop ends the member gracefully, and returns how many jobs it finished.
func (p *process) stop() (finished int, err error) {
	p.interrupt()
	_, err = fmt.Fscanf(p.out, "finished %d\n", &finished)
	if err = errors.Join(err, p.cmd.Wait()); err != nil {
		return 0, fmt.Errorf("member %s: %w", p.name, err)
	}
	return finished, nil
}

// kill does nothing to a member that has stopped.
func (p *process) kill() {
	if p.cmd.Process.Kill() == nil {
		_ = p.cmd.Wait() // says only that it was killed
	}
}

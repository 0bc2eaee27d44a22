package main

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/brew/brew"
)

const runMain = "RAFT_TEST_RUN_MAIN"

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv(runMain) != "" {
		main()
		return
	}
	m.Run()
}

func TestProcessesSurviveKill(t *testing.T) {
	p := program{t, []string{"-dir", t.TempDir(), "-cluster", freeAddresses(t)}}
	first := p.startCluster()
	p.want("", "put", "greeting", "hello")

	leader := first.awaitLeader()
	first.kill(leader)
	p.want("", "append", "greeting", ", world")
	p.want("hello, world\n", "get", "greeting")

	for id := range first.nodes {
		first.kill(id)
	}
	first.await("every node has ended")
	p.startCluster()
	p.want("hello, world\n", "get", "greeting")
}

func TestBadCommandsAreRefused(t *testing.T) {
	p := program{t, []string{"-dir", t.TempDir(), "-cluster", freeAddresses(t)}}
	for want, args := range map[string][]string{
		"the commands are":   {"put", "key"},
		"the limit is 65536": {"put", "key", strings.Repeat("x", maxCommandSize)},
		"from 1 to 3":        {"-node", "4"},
	} {
		if out, err := p.command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("got %q and %v, want a failure that says %q", out, err, want)
		}
	}
}

func TestBoltDiskReplacesTheEndOfTheLog(t *testing.T) {
	entry := func(index, term uint64) *raftpb.Entry { return &raftpb.Entry{Index: &index, Term: &term} }
	var got record
	check(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		d, err := openBoltDisk(f, t.TempDir()+"/node.db")
		check(t, err)
		check(t, d.save(f, record{&raftpb.HardState{Vote: new(uint64(3))}, []*raftpb.Entry{entry(1, 1), entry(2, 1), entry(3, 1)}}))
		check(t, d.save(f, record{entries: []*raftpb.Entry{entry(2, 2)}}))
		got, err = d.load(f)
		return err
	}))
	if got.state.GetVote() != 3 || len(got.entries) != 2 || got.entries[1].GetTerm() != 2 {
		t.Errorf("loaded %v and %v", got.state, got.entries)
	}
}

// A program runs main with these flags.
type program struct {
	t     *testing.T
	flags []string
}

func (p program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append(p.flags, args...)...)
	cmd.Env = append(os.Environ(), runMain+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (p program) want(output string, args ...string) {
	p.t.Helper()
	if got, err := p.command(args...).CombinedOutput(); err != nil || string(got) != output {
		p.t.Fatalf("%v: got %q and %v, want %q", args, got, err, output)
	}
}

// A cluster is a running program that has started its nodes.
type cluster struct {
	t     *testing.T
	log   *bufio.Scanner
	seen  string
	nodes map[string]*os.Process // that have not been killed
}

func (p program) startCluster() *cluster {
	cmd := p.command()
	log, err := cmd.StderrPipe()
	check(p.t, err)
	check(p.t, cmd.Start())
	c := &cluster{t: p.t, log: bufio.NewScanner(log), nodes: map[string]*os.Process{}}
	p.t.Cleanup(func() {
		for _, node := range c.nodes {
			_ = node.Kill() // it may have failed
		}
		_, _ = io.Copy(io.Discard, log)
		_ = cmd.Wait() // it fails once its nodes have ended
	})
	for _, id := range []string{"1", "2", "3"} {
		pid, err := strconv.Atoi(c.await(`started node=` + id + ` pid=(\d+)`)[1])
		check(p.t, err)
		c.nodes[id], err = os.FindProcess(pid)
		check(p.t, err)
	}
	return c
}

// await reads the log until some line of it has matched pattern.
func (c *cluster) await(pattern string) []string {
	c.t.Helper()
	for re := regexp.MustCompile(pattern); ; c.seen += c.log.Text() + "\n" {
		if match := re.FindStringSubmatch(c.seen); match != nil {
			return match
		}
		if !c.log.Scan() {
			c.t.Fatalf("the log ended without %q:\n%s", pattern, c.seen)
		}
	}
}

func (c *cluster) awaitLeader() (id string) { return c.await(`node=(\d) state=StateLeader`)[1] }

// kill is kill -9.
func (c *cluster) kill(id string) {
	check(c.t, c.nodes[id].Kill())
	delete(c.nodes, id)
	c.await("ended node=" + id)
}

func freeAddresses(t *testing.T) string {
	var addresses []string
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return strings.Join(addresses, ",")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

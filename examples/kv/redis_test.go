package main

// These tests send the same bytes to kv and to redis-server, and compare the replies.

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// startRedis runs redis-server until the test ends, and returns its Unix socket.
func startRedis(t *testing.T) string {
	if _, err := exec.LookPath("redis-server"); err != nil {
		t.Skip("redis-server is not installed")
	}
	dir, err := os.MkdirTemp("", "kv") // t.TempDir can be too long for a socket's path
	check(t, err)
	socket := filepath.Join(dir, "socket")
	redis := exec.CommandContext(t.Context(), "redis-server", "--port", "0", "--unixsocket", socket,
		"--dir", dir, "--save", "", "--hz", "500") // hz says how promptly a BLPOP times out
	check(t, redis.Start())
	t.Cleanup(func() {
		_ = redis.Wait() // it says that it was killed
		check(t, os.RemoveAll(dir))
	})
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(5 * time.Millisecond) {
		if probe, err := net.Dial("unix", socket); err == nil {
			probe.Close()
			return socket
		}
	}
	t.Fatal("redis-server does not listen")
	return ""
}

// onBoth runs a test with several clients against kv and against redis-server.
func onBoth(t *testing.T, test func(connect func() *connection)) {
	t.Run("kv", func(t *testing.T) {
		port := startServer(t)
		test(func() *connection { return connect(t, port) })
	})
	t.Run("redis-server", func(t *testing.T) {
		socket := startRedis(t)
		test(func() *connection { return dial(t, "unix", socket) })
	})
}

// These differences are allowed. The advice at the end of some errors is each server's
// own, and a bare UNSUBSCRIBE leaves its channels in no set order.
var (
	advice      = regexp.MustCompile(`(?m)^(-ERR .*?)(, with args beginning|: only ).*\r$`)
	channelLeft = regexp.MustCompile(`(unsubscribe\r\n\$2\r\nc)\d`)
)

// transcript sends a script, and returns all that comes back until the server closes.
func (c *connection) transcript(script string) string {
	defer c.Close()
	c.send(script + "\r\nQUIT")
	replies, err := io.ReadAll(c)
	check(c.t, err)
	return channelLeft.ReplaceAllString(advice.ReplaceAllString(string(replies), "$1\r"), "$1")
}

// comparer returns a function that runs a script on both servers. They keep their keys
// from one script to the next.
func comparer(t *testing.T) func(script string) {
	port, socket := startServer(t), startRedis(t)
	return func(script string) {
		t.Helper()
		got, want := connect(t, port).transcript(script), dial(t, "unix", socket).transcript(script)
		if got != want {
			t.Fatalf("for %q\nkv answers\n%q\nand redis-server\n%q", script, got, want)
		}
	}
}

func TestListedScriptsAgainstRedis(t *testing.T) {
	compare := comparer(t)
	for _, script := range []string{
		"QUIT\r\nSET never 1",
		"quit now\r\nPING",
		"GET never",
		"SUBSCRIBE x\r\nQUIT",
		"UNSUBSCRIBE\r\nUNSUBSCRIBE x y",
		"SUBSCRIBE x x y\r\nPING\r\nPING a\r\nECHO a\r\nGET\r\nNOPE\r\nUNSUBSCRIBE y\r\nUNSUBSCRIBE\r\nPING",
		"SET n +5\r\nINCR n\r\nSET n 05\r\nINCR n\r\nSET n -0\r\nINCR n\r\nSET n ' 5'\r\nINCR n\r\nSET n ''\r\nINCR n",
		"SET n 9223372036854775806\r\nINCR n\r\nINCR n\r\nSET n -9223372036854775808\r\nINCR n",
		"SET t 1 PX 1\r\nBLPOP none 0.02\r\nGET t\r\nINCR t",
		"SET u 1 PX 9000\r\nSET u 2\r\nSET u 3 EX 9223372036854775807\r\nSET u 4 EX 9000000000000000\r\nGET u",
		"RPUSH l a b c d\r\nBLPOP l n 0\r\nBLPOP n l 0\r\nBLPOP l 1e2\r\nBLPOP l nan\r\nBLPOP l 1,5\r\nBLPOP l 1s",

		// Lines as people type them.
		"ping\nPing\n\n \t \r\n  echo \t a  \r\n",
		`SET k "two words"` + "\nGET k\n" + `ECHO 'it\'s'` + "\n" + `ECHO ""` + "\n" + `ECHO a"b c"`,
		`ECHO "\x41\xff\x4 \n\r\t\a\b \f\v\q \\ \" \101"` + "\n" + `ECHO 'C:\new\\x "y"'`,
		"ECHO caf\u00e9\u00a0au\u2003lait\nECHO \u201ctwo words\u201d\n\ufeffPING\nECHO \"\xe9\\\xe9\"",
		"ECHO it's",
		`ECHO "a"b`,
		`ECHO "a\"`,
		`ECHO 'a\'`,

		// Arrays.
		"*0\r\n*-1\r\n*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$4\r\na\r\nb",
		string(appendArray(nil, 2, "ECHO", strings.Repeat("\x00\r\n\xff", maxLineBytes))),
		"PING\r\n*x",
		"*+1\r\n$4\r\nPING",
		"*1\r\n:1",
		"*1\r\n$-1",
		"*1\r\n$04\r\nPING",
	} {
		compare(script)
	}
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) command() []string {
	key := func() string { return g.oneOf("a", "b", "c", "", "a b") }
	channel := func() string { return g.oneOf("c1", "c2") }
	value := func() string {
		return g.oneOf("0", "7", "-1", "+5", "007", "1.5", "9223372036854775807", "9223372036854775808", "", "é\r\n\"'\\")
	}
	templates := [][]string{
		{"PING"}, {"ping", value()}, {"Echo", value()}, {"nope", value()},
		{"GET", key()}, {"get", key(), key()}, {"DEL", key(), key()}, {"INCR", key()}, {"incr", key()},
		{"SET", key(), value()}, {"set", key(), value(), g.oneOf("EX", "px", "later"), g.oneOf("900000", "0", "-1", "+5", "x")},
		{"RPUSH", key(), value()}, {"rpush", key(), value(), value()},
		{"BLPOP", key(), key(), g.oneOf("0.001", "0.002", "-1", "soon", "")},
		{"SUBSCRIBE", channel()}, {"UNSUBSCRIBE", channel()}, {"UNSUBSCRIBE"}, {"unsubscribe"}, {"PUBLISH", channel(), value()},
	}
	words := templates[g.IntN(len(templates))]
	if len(words) > 1 && words[0] != "BLPOP" && g.IntN(10) == 0 {
		words = words[:len(words)-1]
	}
	return words
}

// encode writes a command as a client library would, or as a person might.
func (g generator) encode(words []string) string {
	if g.IntN(2) == 0 {
		return string(appendArray(nil, len(words), words...))
	}
	var line strings.Builder
	for _, word := range words {
		if word == "" || strings.ContainsAny(word, " \n") || g.IntN(4) == 0 {
			word = fmt.Sprintf("%q", word)
		}
		line.WriteString(g.oneOf(" ", "  ", "\t") + word)
	}
	return line.String() + g.oneOf("\n", "\r\n", " \r\n")
}

func TestGeneratedCommandsAgainstRedis(t *testing.T) {
	compare, g := comparer(t), generator{rand.New(rand.NewPCG(1, 1))}
	for range 150 {
		var script strings.Builder
		for range 20 {
			script.WriteString(g.encode(g.command()))
		}
		compare(script.String())
	}
}

func TestGeneratedQuotingAgainstRedis(t *testing.T) {
	compare, g := comparer(t), generator{rand.New(rand.NewPCG(2, 2))}
	for range 1000 {
		quote := g.oneOf("", `"`, "'")
		line := "ECHO " + quote
		for range g.IntN(6) {
			line += g.oneOf(`"`, "'", `\`, `\`, `\x`, "41", "n", "f", " ", "\t", "é", "\xff")
		}
		compare(line + quote)
	}
}

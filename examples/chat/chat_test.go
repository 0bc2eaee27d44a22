package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a running server, as clients on plain goroutines see it.
type site struct {
	t       *testing.T
	ctx     context.Context
	addr    string
	cert    *x509.Certificate
	client  *http.Client
	stop    context.CancelCauseFunc
	sockets []*websocket.Conn
}

// serving returns a program that runs test beside a server. It checks that the rooms are
// empty once the server has stopped.
func serving(t *testing.T, pace rate.Limit, test func(*site)) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		cert, err := certificate("", "")
		check(t, err)
		listener, err := brewnet.ListenTLS(f, "tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
		check(t, err)
		defer listener.Close()

		chat := newServer(pace)
		f.Defer(func() {
			if len(chat.rooms) > 0 {
				t.Error("rooms are left over:", chat.rooms)
			}
		})
		serve := func(f *brew.Fiber) error { return listener.Serve(f, maxConnections, chat.serve) }
		s := &site{t: t, addr: listener.Addr().String(), stop: f.Go(serve, brew.Daemon()).Canceler()}

		s.cert, err = x509.ParseCertificate(cert.Certificate[0])
		check(t, err)
		trusted := x509.NewCertPool()
		trusted.AddCert(s.cert)
		s.client = &http.Client{Transport: &http.Transport{
			DialContext:     brewnet.StdDialer(f),
			TLSClientConfig: &tls.Config{RootCAs: trusted},
		}}
		return f.Blocking(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
			defer cancel()
			s.ctx = ctx
			defer s.closeSockets()
			test(s)
			return nil
		})
	}
}

func (s *site) closeSockets() {
	for _, socket := range s.sockets {
		_ = socket.CloseNow() // some are closed already
	}
}

// onLoopback runs test with real sockets. Nothing that a client does may be logged as an error.
func onLoopback(t *testing.T, test func(*site)) {
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
	check(t, brew.Run(t.Context(), serving(t, rate.Inf, test), brew.WithLogger(logger)))
	if log.Len() > 0 {
		t.Error("the server logged:", log.String())
	}
}

// onVirtualTime runs test on a simulated network, where waiting takes no real time.
func onVirtualTime(t *testing.T, test func(*site)) { brewtest.Run(t, serving(t, defaultPace, test)) }

type client struct {
	*websocket.Conn
	*site
	raw net.Conn // for frames that the library would not send
}

// join returns once the new member has heard of its own arrival.
func (s *site) join(room, name string) *client {
	s.t.Helper()
	c := &client{site: s}
	ctx := httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { c.raw = got.Conn }})
	address := "wss://" + s.addr + "/ws?" + url.Values{"room": {room}, "name": {name}}.Encode()
	var err error
	c.Conn, _, err = websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: s.client}) //nolint:bodyclose // the socket owns the body
	check(s.t, err)
	s.sockets = append(s.sockets, c.Conn)
	c.want("joined", name, "")
	return c
}

func (c *client) say(text string) {
	c.t.Helper()
	check(c.t, c.Write(c.ctx, websocket.MessageText, []byte(text)))
}

func (c *client) next() (e event) {
	c.t.Helper()
	check(c.t, wsjson.Read(c.ctx, c.Conn, &e))
	return e
}

func (c *client) want(kind, name, text string) {
	c.t.Helper()
	if got, want := c.next(), (event{kind, name, text}); got != want {
		c.t.Fatalf("got %.100q, want %.100q", got, want)
	}
}

func (c *client) wantClose(want websocket.StatusCode) {
	c.t.Helper()
	if _, text, err := c.Read(c.ctx); websocket.CloseStatus(err) != want {
		c.t.Errorf("got %.100q and %v, want a close with %v", text, err, want)
	}
}

func TestRooms(t *testing.T) {
	onLoopback(t, func(s *site) {
		ann, other := s.join("tea & cake", "Ann"), s.join("coffee", "Cy")
		bob := s.join("tea & cake", "Bøb")
		ann.want("joined", "Bøb", "")

		const text = "<b>\"hi\"</b>\n☕"
		bob.say("") // ignored
		bob.say(text)
		ann.want("said", "Bøb", text)
		bob.want("said", "Bøb", text)

		check(t, bob.Close(websocket.StatusNormalClosure, ""))
		ann.want("left", "Bøb", "")
		other.say("alone")
		other.want("said", "Cy", "alone")
	})
}

func TestMembersGetOneOrder(t *testing.T) {
	const members, messages = 8, 100
	onLoopback(t, func(s *site) {
		var clients []*client
		for i := range members {
			newcomer := s.join("room", fmt.Sprint(i))
			for _, c := range clients {
				c.want("joined", fmt.Sprint(i), "")
			}
			clients = append(clients, newcomer)
		}
		heard := make([][]event, members)
		var talking sync.WaitGroup
		for i, c := range clients {
			talking.Go(func() {
				for n := range messages {
					c.say(fmt.Sprint(n))
				}
				for range members * messages {
					heard[i] = append(heard[i], c.next())
				}
			})
		}
		talking.Wait()

		for i := range heard {
			if !slices.Equal(heard[i], heard[0]) {
				t.Errorf("members 0 and %d got different orders", i)
			}
		}
		said := map[string]int{}
		for _, e := range heard[0] {
			if e.Text != fmt.Sprint(said[e.Name]) {
				t.Fatalf("got %q after %d messages of that member", e, said[e.Name])
			}
			said[e.Name]++
		}
	})
}

func TestSlowMemberIsDropped(t *testing.T) {
	onLoopback(t, func(s *site) {
		s.join("room", "slow")
		quick := s.join("room", "quick")
		text := strings.Repeat("x", maxMessageBytes)
		for sent := 0; ; sent += len(text) {
			if sent > 100*maxBacklog {
				t.Fatal("the slow member is still there")
			}
			quick.say(text)
			if quick.next() == (event{Kind: "left", Name: "slow"}) {
				break
			}
		}
		quick.want("said", "quick", text)
	})
}

func TestFramesThatEndTheChat(t *testing.T) {
	const mask = "\x00\x00\x00\x00"
	half := "\xfe\x08\x01" + mask + strings.Repeat("x", 0x801)
	onLoopback(t, func(s *site) {
		witness := s.join("room", "witness")
		for _, bad := range []struct {
			name, frames string
			want         websocket.StatusCode
		}{
			{"one byte too many", "\x81\xfe\x10\x01" + mask + strings.Repeat("x", maxMessageBytes+1), websocket.StatusMessageTooBig},
			{"a huge length", "\x81\xff\x7f\xff\xff\xff\xff\xff\xff\xff" + mask, websocket.StatusMessageTooBig},
			{"too long in fragments", "\x01" + half + "\x80" + half, websocket.StatusMessageTooBig},
			{"binary", "\x82\x81" + mask + "x", websocket.StatusUnsupportedData},
			{"not UTF-8", "\x81\x81" + mask + "\xff", websocket.StatusInvalidFramePayloadData},
			{"not masked", "\x81\x01x", websocket.StatusProtocolError},
			{"a stray fragment", "\x80\x81" + mask + "x", websocket.StatusProtocolError},
		} {
			c := s.join("room", bad.name)
			_, err := io.WriteString(c.raw, bad.frames)
			check(t, err)
			c.wantClose(bad.want)
			witness.want("joined", bad.name, "")
			witness.want("left", bad.name, "")
		}
	})
}

func TestPingBetweenFragments(t *testing.T) {
	onLoopback(t, func(s *site) {
		c := s.join("room", "Ann")
		var reading sync.WaitGroup
		defer reading.Wait()
		reading.Go(func() { c.want("said", "Ann", "one, two") })

		_, err := io.WriteString(c.raw, "\x01\x85\x00\x00\x00\x00one, ")
		check(t, err)
		check(t, c.Ping(s.ctx))
		_, err = io.WriteString(c.raw, "\x80\x83\x00\x00\x00\x00two")
		check(t, err)
	})
}

func TestStoppingSaysGoodbye(t *testing.T) {
	onLoopback(t, func(s *site) {
		ann, bob := s.join("room", "Ann"), s.join("room", "Bob")
		ann.want("joined", "Bob", "")
		s.stop(nil)
		ann.wantClose(websocket.StatusGoingAway)
		bob.wantClose(websocket.StatusGoingAway)
	})
}

func TestRequestsThatAreNoChat(t *testing.T) {
	onLoopback(t, func(s *site) {
		for _, c := range []struct {
			method, target, origin string
			want                   int
		}{
			{"GET", "/", "", http.StatusOK},
			{"POST", "/", "", http.StatusNotImplemented},
			{"GET", "/other", "", http.StatusNotFound},
			{"GET", "/?" + strings.Repeat("x", maxRequestBytes), "", http.StatusBadRequest},
			{"GET", "/ws?room=a&name=b", "https://other.example", http.StatusForbidden},
			{"GET", "/ws?room=a&name=b", "https://" + s.addr, http.StatusSwitchingProtocols},
			{"GET", "/ws?room=a", "", http.StatusBadRequest},
			{"GET", "/ws?room=a&name=+", "", http.StatusBadRequest},
			{"GET", "/ws?room=%ff&name=b", "", http.StatusBadRequest},
			{"GET", "/ws?room=a&name=" + strings.Repeat("x", maxNameLength+1), "", http.StatusBadRequest},
		} {
			r, err := http.NewRequestWithContext(s.ctx, c.method, "https://"+s.addr+c.target, nil)
			check(t, err)
			r.Header = http.Header{
				"Origin":                {c.origin},
				"Connection":            {"Upgrade"},
				"Upgrade":               {"websocket"},
				"Sec-Websocket-Version": {"13"},
				"Sec-Websocket-Key":     {"AAAAAAAAAAAAAAAAAAAAAA=="},
			}
			response, err := s.client.Do(r)
			check(t, err)
			response.Body.Close()
			if response.StatusCode != c.want {
				t.Errorf("%s %.40s from %q gave %s, want %d", c.method, c.target, c.origin, response.Status, c.want)
			}
		}
	})
}

// wantAbout allows for the latency of the simulated network.
func wantAbout(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); (got - want).Abs() > 200*time.Millisecond {
		t.Errorf("it took %v, want %v", got, want)
	}
}

// The library answers pings only while it reads.
func TestHeartbeatDropsOnlyTheDeaf(t *testing.T) {
	onVirtualTime(t, func(s *site) {
		s.join("room", "deaf")
		start := time.Now()
		quiet := s.join("room", "quiet")
		quiet.want("left", "deaf", "")
		wantAbout(t, start, 2*heartbeat)

		time.AfterFunc(4*heartbeat, func() { quiet.say("still here") })
		quiet.want("said", "quiet", "still here")
	})
}

func TestHalfAMessageTimesOut(t *testing.T) {
	onVirtualTime(t, func(s *site) {
		c := s.join("room", "Ann")
		start := time.Now()
		_, err := io.WriteString(c.raw, "\x81\x85")
		check(t, err)
		c.wantClose(websocket.StatusPolicyViolation)
		wantAbout(t, start, patience)
	})
}

func TestHalfARequestTimesOut(t *testing.T) {
	onVirtualTime(t, func(s *site) {
		transport := s.client.Transport.(*http.Transport)
		plain, err := transport.DialContext(s.ctx, "tcp", s.addr)
		check(t, err)
		conn := tls.Client(plain, &tls.Config{RootCAs: transport.TLSClientConfig.RootCAs, ServerName: "localhost"})
		defer conn.Close()
		start := time.Now()
		_, err = io.WriteString(conn, "GET / HT")
		check(t, err)
		_, err = io.ReadAll(conn)
		check(t, err)
		wantAbout(t, start, patience)
	})
}

func TestQuickSpeakerIsPaced(t *testing.T) {
	onVirtualTime(t, func(s *site) {
		c := s.join("room", "Ann")
		start := time.Now()
		const messages = burst + 3*defaultPace
		for n := range messages {
			c.say(fmt.Sprint(n))
		}
		for n := range messages {
			c.want("said", "Ann", fmt.Sprint(n))
		}
		wantAbout(t, start, 3*time.Second)
	})
}

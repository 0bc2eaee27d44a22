//go:build unix

package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// The members are copies of the test binary.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-member") {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDemonstration(t *testing.T) {
	var out strings.Builder
	check(t, demonstrate(t.Context(), &out, ""))
	if !strings.Contains(out.String(), "Every request was answered") {
		t.Error(&out)
	}
}

func connectToAMember(t *testing.T) (*nats.Conn, *process) {
	broker, err := startBroker()
	check(t, err)
	t.Cleanup(broker.Shutdown)
	member, err := startMember(broker.ClientURL(), "only")
	check(t, err)
	t.Cleanup(member.kill)
	conn, err := nats.Connect(broker.ClientURL())
	check(t, err)
	t.Cleanup(conn.Close)
	return conn, member
}

func TestStoppingAFullMemberLosesNothing(t *testing.T) {
	conn, member := connectToAMember(t)
	replies, err := conn.SubscribeSync(conn.NewInbox())
	check(t, err)

	reply, err := conn.Request(subject, nil, 10*time.Second)
	check(t, err)
	if outcome := reply.Header.Get(outcomeHeader); outcome != failed {
		t.Errorf("an empty request was %s", outcome)
	}

	const sent = 1000
	for range sent {
		check(t, conn.PublishRequest(subject, replies.Subject, []byte("hello")))
	}
	check(t, conn.Flush()) // all are on their way to the member now
	finished, err := member.stop()
	check(t, err)

	outcomes := map[string]int{}
	for range sent {
		reply, err := replies.NextMsg(10 * time.Second)
		check(t, err)
		outcomes[reply.Header.Get(outcomeHeader)+" "+string(reply.Data)]++
	}
	answered, refused := outcomes["done HELLO"], outcomes["busy "]
	if answered != finished || answered < maxWaiting || refused == 0 || answered+refused != sent {
		t.Errorf("the member finished %d, and replied %v", finished, outcomes)
	}
}

func TestReplyThatIsTooLargeFails(t *testing.T) {
	conn, _ := connectToAMember(t)
	reply, err := conn.Request(subject, make([]byte, conn.MaxPayload()), 10*time.Second)
	check(t, err)
	if outcome := reply.Header.Get(outcomeHeader); outcome != failed {
		t.Errorf("the request was %s", outcome)
	}
}

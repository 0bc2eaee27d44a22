package bank

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// StandIns play both upstreams on loopback, so that the service runs on its own.
// They suspect the account "mallory", and give every account a limit of 10,000.
type StandIns struct {
	ScreenURL, LimitsAddr string

	screen *httptest.Server
	limits *grpc.Server
}

// A Mood runs before each answer of the upstream "screen" or "limits", and may
// delay it or make it fail.
type Mood func(ctx context.Context, upstream string) error

// Flaky is the [Mood] in which one call in twenty fails, and one takes a second.
func Flaky(ctx context.Context, _ string) error {
	switch rand.N(20) {
	case 0:
		return errors.New("overloaded")
	case 1:
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	return nil
}

// StartStandIns starts both servers.
func StartStandIns(mood Mood) (*StandIns, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// This is what protoc would generate for a service with one method.
	get := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		if err := decode(new(wrapperspb.StringValue)); err != nil {
			return nil, err
		}
		return wrapperspb.Int64(10_000), mood(ctx, "limits")
	}
	limits := grpc.NewServer(grpc.WaitForHandlers(true))
	limits.RegisterService(&grpc.ServiceDesc{ServiceName: "bank.Limits", Methods: []grpc.MethodDesc{{MethodName: "Get", Handler: get}}}, nil)
	go limits.Serve(listener) //nolint:errcheck // ends with Close

	screen := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := mood(r.Context(), "screen"); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, r.URL.Path == "/mallory")
	}))
	return &StandIns{screen.URL, listener.Addr().String(), screen, limits}, nil
}

// Close stops both servers.
func (s *StandIns) Close() {
	s.screen.Close()
	s.limits.Stop()
}

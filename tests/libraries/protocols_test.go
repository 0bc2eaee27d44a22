package libraries

// One small service, over each library. Only the listener and the dialer are brew's.

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const address = "till:80"

// A handler answers a request on one of the library's goroutines.
type handler func(request string) (reply string)

// A caller sends a request, and blocks until the reply.
type caller func(ctx context.Context, request string) (reply string, err error)

// A protocol starts a library's server and its client. Each lasts until the scope exits.
type protocol struct {
	name    string
	serve   func(f *brew.Fiber, l net.Listener, handle handler)
	connect func(f *brew.Fiber) (caller, error)
}

var protocols = []protocol{
	overHTTP("HTTP1", (*http.Protocols).SetHTTP1, "HTTP/1.1"),
	overHTTP("HTTP2", (*http.Protocols).SetUnencryptedHTTP2, "HTTP/2.0"),
	{"gRPC", serveGRPC, connectGRPC},
	{"WebSocket", serveWebSocket, connectWebSocket},
}

func serveHTTP(f *brew.Fiber, l net.Listener, versions *http.Protocols, handle http.HandlerFunc) {
	server := &http.Server{Handler: handle, Protocols: versions}
	go server.Serve(l) //nolint:errcheck // it ends with the Close
	f.Defer(func() { server.Close() })
}

func newHTTPClient(f *brew.Fiber, versions *http.Protocols) *http.Client {
	client := &http.Client{Transport: &http.Transport{DialContext: brewnet.StdDialer(f), Protocols: versions}}
	f.Defer(client.CloseIdleConnections)
	return client
}

func overHTTP(name string, enable func(*http.Protocols, bool), version string) protocol {
	var versions http.Protocols
	enable(&versions, true)
	serve := func(f *brew.Fiber, l net.Listener, handle handler) {
		serveHTTP(f, l, &versions, func(w http.ResponseWriter, r *http.Request) {
			request, err := io.ReadAll(r.Body)
			if err != nil || r.Proto != version {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, handle(string(request))) // the client sees what is missing
		})
	}
	connect := func(f *brew.Fiber) (caller, error) {
		client := newHTTPClient(f, &versions)
		return func(ctx context.Context, request string) (string, error) {
			r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address, strings.NewReader(request))
			if err != nil {
				return "", err
			}
			response, err := client.Do(r)
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			reply, err := io.ReadAll(response.Body)
			return string(reply), err
		}, nil
	}
	return protocol{name, serve, connect}
}

func serveGRPC(f *brew.Fiber, l net.Listener, handle handler) {
	// This is what protoc would generate for a service with one method.
	method := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var request wrapperspb.StringValue
		if err := decode(&request); err != nil {
			return nil, err
		}
		return wrapperspb.String(handle(request.Value)), nil
	}
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "Till", Methods: []grpc.MethodDesc{{MethodName: "Call", Handler: method}}}, nil)
	go server.Serve(l)   //nolint:errcheck // it ends with the Stop
	f.Defer(server.Stop) //brewvet:ignore a crashed host runs a cleanup only until it parks
}

func connectGRPC(f *brew.Fiber) (caller, error) {
	dial := brewnet.StdDialer(f)
	pauses := backoff.DefaultConfig
	pauses.Jitter = 0 // gRPC would draw it from math/rand, which no token holds
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return dial(ctx, "tcp", address) }),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses}),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	f.Defer(func() { conn.Close() }) //brewvet:ignore the test has nothing else to run by then
	return func(ctx context.Context, request string) (string, error) {
		var reply wrapperspb.StringValue
		err := conn.Invoke(ctx, "/Till/Call", wrapperspb.String(request), &reply)
		return reply.Value, err
	}, nil
}

func serveWebSocket(f *brew.Fiber, l net.Listener, handle handler) {
	serving := f.Context()
	serveHTTP(f, l, nil, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // it has failed already
		for {
			kind, request, err := conn.Read(serving)
			if err != nil || conn.Write(serving, kind, []byte(handle(string(request)))) != nil {
				return
			}
		}
	})
}

func connectWebSocket(f *brew.Fiber) (caller, error) {
	client := newHTTPClient(f, nil)
	var conn *websocket.Conn // nil until the next call dials
	hangUp := func() {
		if conn != nil {
			_ = conn.CloseNow() // it may be closed already
			conn = nil
		}
	}
	f.Defer(hangUp) //brewvet:ignore the test has nothing else to run by then
	return func(ctx context.Context, request string) (_ string, err error) {
		if conn == nil {
			conn, _, err = websocket.Dial(ctx, "ws://"+address, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial does
			if err != nil {
				return "", err
			}
		}
		var reply []byte
		if err = conn.Write(ctx, websocket.MessageText, []byte(request)); err == nil {
			_, reply, err = conn.Read(ctx)
		}
		if err != nil {
			hangUp()
		}
		return string(reply), err
	}, nil
}

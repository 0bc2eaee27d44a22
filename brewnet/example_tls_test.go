package brewnet_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func ExampleListenTLS() {
	run(func(f *brew.Fiber) error {
		listener, err := brewnet.ListenTLS(f, "tcp", "127.0.0.1:0", tlsConfig)
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1000, tellSecret) })
		f.Defer(func() { listener.Close() })

		conn, err := brewnet.DialTLS(f, "tcp", listener.Addr().String(), tlsConfig)
		if err != nil {
			return err
		}
		defer conn.Close()
		state, _ := conn.TLS()
		secret, err := io.ReadAll(conn.Stream(f))
		fmt.Println(string(secret), "over", tls.VersionName(state.Version))
		return err
	})
	// Output: a secret over TLS 1.3
}

func tellSecret(f *brew.Fiber, conn *brewnet.Conn) error {
	_, err := conn.Write(f, []byte("a secret"))
	return err
}

func adoptListener(f *brew.Fiber, address string, config *tls.Config) (*brewnet.Listener, error) {
	secure, err := brew.Blocking(f, func(context.Context) (net.Listener, error) {
		return tls.Listen("tcp", address, config)
	})
	if err != nil {
		return nil, err
	}
	return brewnet.AdoptListener(f, secure)
}

func adoptConn(f *brew.Fiber, address string, config *tls.Config) (*brewnet.Conn, error) {
	raw, err := brew.Blocking(f, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
	if err != nil {
		return nil, err
	}
	return brewnet.Adopt(f, tls.Client(raw, config))
}

func ExampleAdopt() {
	run(func(f *brew.Fiber) error {
		listener, err := adoptListener(f, "127.0.0.1:0", tlsConfig)
		if err != nil {
			return err
		}
		f.Go(func(f *brew.Fiber) error { return listener.Serve(f, 1000, tellSecret) })
		f.Defer(func() { listener.Close() })

		conn, err := adoptConn(f, listener.Addr().String(), tlsConfig)
		if err != nil {
			return err
		}
		defer conn.Close()
		secret, err := io.ReadAll(conn.Stream(f))
		fmt.Println(string(secret))
		return err
	})
	// Output: a secret
}

package bank

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// An Env is all that the service uses of the world outside it.
type Env struct {
	Upstreams
	Store  Store
	Tracer trace.Tracer
	Logger *slog.Logger
}

// A ServeFunc serves the API until ctx ends, and then finishes the requests that
// are in flight. It returns nil if all of them finish in time.
type ServeFunc func(ctx context.Context, listener net.Listener, env *Env) error

type settings struct {
	addr, db, screen, limits string
	rate                     int
	trace                    bool
}

// Main makes an [Env] as the command line says, and calls serve until the process
// is interrupted or terminated.
func Main(serve ServeFunc) {
	var s settings
	flag.StringVar(&s.addr, "addr", "127.0.0.1:8080", "the `address` to listen on")
	flag.StringVar(&s.db, "db", "backend.db", "an SQLite file, or a postgres:// `URL`")
	flag.StringVar(&s.screen, "screen", "", "the `URL` of the fraud screen (default a stand-in)")
	flag.StringVar(&s.limits, "limits", "", "the `address` of the gRPC limits service (default a stand-in)")
	flag.IntVar(&s.rate, "rate", 1000, "the most `calls` a second to each upstream, at least 1")
	flag.BoolVar(&s.trace, "trace", false, "print spans on standard output")
	flag.Parse()
	if flag.NArg() > 0 || s.rate < 1 || s.db == "" {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills the process
	if err := s.run(ctx, serve); err != nil {
		fmt.Fprintln(os.Stderr, "backend:", err)
		os.Exit(1)
	}
}

func (s settings) run(ctx context.Context, serve ServeFunc) error {
	db, err := OpenSQL(ctx, s.db)
	if err != nil {
		return fmt.Errorf("opening the database of -db: %w", err)
	}
	defer db.Close()

	standIns, err := StartStandIns(Flaky)
	if err != nil {
		return err
	}
	defer standIns.Close()
	upstreams, disconnect, err := Connect(cmp.Or(s.screen, standIns.ScreenURL), cmp.Or(s.limits, standIns.LimitsAddr), s.rate)
	if err != nil {
		return err
	}
	defer disconnect()

	env := &Env{upstreams, db, noop.Tracer{}, NewLogger(slog.NewTextHandler(os.Stderr, nil))}
	if s.trace {
		exporter, err := stdouttrace.New()
		if err != nil {
			return err
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
		defer provider.Shutdown(context.Background()) //nolint:errcheck // flushes to standard output
		env.Tracer = provider.Tracer("backend")
	}

	listener, err := net.Listen("tcp", s.addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	fmt.Printf("listening on http://%s\n", listener.Addr())
	return serve(ctx, listener, env)
}

package bank

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

const (
	maxBody          = 1 << 10
	statusClientLeft = 499 // nginx's; it only reaches the log
)

// Server returns a server that gives each request an id and a span.
func (env *Env) Server(handler http.Handler) *http.Server {
	observed := func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("X-Request-Id")
		if !idPattern.MatchString(id) {
			id = rand.Text()
		}
		w.Header().Set("X-Request-Id", id)
		ctx, span := env.Tracer.Start(context.WithValue(r.Context(), requestID{}, id), "request")
		defer span.End()
		handler.ServeHTTP(w, r.WithContext(ctx))
	}
	return &http.Server{
		Handler:     http.HandlerFunc(observed),
		ReadTimeout: MaxTimeout,
		IdleTimeout: time.Minute,
		ErrorLog:    slog.NewLogLogger(env.Logger.Handler(), slog.LevelError),
	}
}

// Timeout returns the time that r may take, which its X-Timeout header can lower.
func Timeout(r *http.Request) (time.Duration, error) {
	header := r.Header.Get("X-Timeout")
	if header == "" {
		return MaxTimeout, nil
	}
	d, err := time.ParseDuration(header)
	return min(d, MaxTimeout), need(err == nil && d > 0, "X-Timeout must be a duration, such as 250ms")
}

// AccountID returns the {id} in the path of r.
func AccountID(r *http.Request) (string, error) {
	id := r.PathValue("id")
	return id, validateID("id", id)
}

// Decode reads the JSON body of r, and validates it.
func Decode[T interface{ validate() error }](r *http.Request) (v T, err error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		return v, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := need(len(body) <= maxBody && json.Valid(body), "the body must be JSON, of at most 1 KB"); err != nil {
		return v, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil {
		return v, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return v, v.validate()
}

// Reply answers r with v or with err, and logs that.
func (env *Env) Reply(w http.ResponseWriter, r *http.Request, v any, err error) {
	status, level := statusOf(err), slog.LevelInfo
	if status == http.StatusInternalServerError {
		level = slog.LevelError
	}
	env.Logger.Log(r.Context(), level, "answered", "route", r.Pattern, "status", status, "err", err)

	switch {
	case status >= statusClientLeft: // the details are for the log alone
		trace.SpanFromContext(r.Context()).SetStatus(codes.Error, err.Error())
		v = map[string]string{"error": http.StatusText(status)}
	case err != nil:
		v = map[string]string{"error": err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has left
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusGatewayTimeout
	case errors.Is(err, ErrMalformed):
		return http.StatusBadRequest
	case errors.Is(err, ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, ErrDuplicate):
		return http.StatusConflict
	case errors.Is(err, ErrRefused):
		return http.StatusUnprocessableEntity
	case errors.Is(err, context.Canceled):
		return statusClientLeft
	case errors.Is(err, ErrUpstream):
		return http.StatusBadGateway
	}
	return http.StatusInternalServerError
}

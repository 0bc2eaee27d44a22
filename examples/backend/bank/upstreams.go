package bank

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Upstreams are the two services that a transfer consults, and their rate limits.
type Upstreams struct {
	Client     *http.Client
	ScreenURL  *url.URL // GET /{account} answers true if the account is suspect
	ScreenRate *rate.Limiter

	Limits     grpc.ClientConnInterface // bank.Limits/Get maps a StringValue to an Int64Value
	LimitsRate *rate.Limiter
}

// Connect returns upstreams that each take perSecond calls a second, and the
// function that closes their connections.
func Connect(screenURL, limitsAddr string, perSecond int) (Upstreams, func(), error) {
	screen, err := url.Parse(screenURL)
	if err != nil || screen.Host == "" {
		return Upstreams{}, nil, errors.New("the fraud screen needs a URL, such as http://127.0.0.1:8081")
	}
	screen.Path = "/" + strings.TrimPrefix(screen.Path, "/")
	conn, err := grpc.NewClient(limitsAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return Upstreams{}, nil, err
	}
	u := Upstreams{
		Client:     &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
		ScreenURL:  screen,
		ScreenRate: rate.NewLimiter(rate.Limit(perSecond), perSecond),
		Limits:     conn,
		LimitsRate: rate.NewLimiter(rate.Limit(perSecond), perSecond),
	}
	return u, func() {
		u.Client.CloseIdleConnections()
		_ = conn.Close() // fails only if it is closed already
	}, nil
}

// ScreenRequest returns the request that asks whether an account is suspect.
func (u *Upstreams) ScreenRequest(ctx context.Context, account string) *http.Request {
	r := &http.Request{Method: http.MethodGet, URL: u.ScreenURL.JoinPath(account), Header: http.Header{}}
	return r.WithContext(ctx)
}

// ReadScreen takes the result of sending a ScreenRequest, and closes its body.
func ReadScreen(response *http.Response, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, errors.New(response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return false, err
	}
	return strconv.ParseBool(strings.TrimSpace(string(body)))
}

// Limit asks for the most that an account may send at once. It blocks.
func (u *Upstreams) Limit(ctx context.Context, account string) (int64, error) {
	var limit wrapperspb.Int64Value
	err := u.Limits.Invoke(ctx, "/bank.Limits/Get", wrapperspb.String(account), &limit)
	return limit.Value, err
}

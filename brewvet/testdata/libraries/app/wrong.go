package app

import (
	"context"
	"github.com/jackc/pgx/v5"

	"github.com/brew/brew"
)

type repository interface {
	Load(ctx context.Context, id int) (string, error)
}

// stream has the shape of gRPC's generated streams.
type stream interface {
	Recv() (string, error)
	CloseSend() error
	SendMsg(any) error
	RecvMsg(any) error
}

type service struct{ accounts repository }

func (s *service) name(ctx context.Context) (string, error) { return s.accounts.Load(ctx, 1) }

func behindInterfaces(f *brew.Fiber, s *service, tx pgx.Tx, rows pgx.Rows, updates stream) {
	s.name(f.Context())                 // want `^freeze: app.service.name -> app.repository.Load blocks every fiber of this worker; move it into f.Blocking$`
	row := tx.QueryRow(f.Context(), "") // want `pgx.Tx.QueryRow blocks`
	row.Scan()                          // want `pgx.Row.Scan blocks`
	tx.Commit(f.Context())              // want `pgx.Tx.Commit blocks`
	rows.Next()                         // want `pgx.Rows.Next blocks`
	updates.Recv()                      // want `app.stream.Recv blocks`
}

type transaction interface {
	Save(context.Context, string) error
	Commit() error
}

func endsATransaction(f *brew.Fiber, tx transaction, inMemory interface{ Commit() error }) {
	tx.Commit() // want `app.transaction.Commit blocks`
	inMemory.Commit()
}

func inAnotherModule(f *brew.Fiber, pool *pgx.Pool) {
	pool.Begin() // want `pgx.Pool.Begin -> a channel receive blocks every fiber of this worker; move it into f.Blocking$`
}

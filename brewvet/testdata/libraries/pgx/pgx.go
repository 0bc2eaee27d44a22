// Package pgx stands in for the driver, with a few of its shapes.
package pgx

import "context"

type Tx interface {
	Commit(context.Context) error
	QueryRow(context.Context, string) Row
}

type Row interface{ Scan(...any) error }

type Rows interface {
	Next() bool
	Scan(...any) error
	Err() error
}

type Pool struct{ idle chan Tx }

func (p *Pool) Begin() Tx { return <-p.idle }

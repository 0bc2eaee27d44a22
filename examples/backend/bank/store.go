package bank

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"
)

// A Store keeps the accounts. Its calls block.
type Store interface {
	Create(ctx context.Context, a Account) error
	Account(ctx context.Context, id string) (Account, error)
	// Begin uses ctx only for its own wait. The transaction lasts until it is
	// committed or rolled back, so no cancel can leave a commit in doubt.
	Begin(ctx context.Context) (Tx, error)
}

// A Tx is a transaction of a [Store].
type Tx interface {
	Move(ctx context.Context, t Transfer) error
	Commit() error
	// Rollback does nothing after Commit.
	Rollback()
}

const schema = `
CREATE TABLE IF NOT EXISTS accounts (id TEXT PRIMARY KEY, currency TEXT NOT NULL, balance BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS transfers (id TEXT PRIMARY KEY, payer TEXT NOT NULL, payee TEXT NOT NULL, amount BIGINT NOT NULL)`

// SQL is the [Store] on SQLite and PostgreSQL.
type SQL struct{ *sql.DB }

// OpenSQL opens a postgres:// URL or else an SQLite file, and creates the tables.
func OpenSQL(ctx context.Context, source string) (SQL, error) {
	if source == ":memory:" {
		return SQL{}, errors.New("a cancelled query can close the connection, and lose a database in memory; name a file")
	}
	driver, conns := "pgx", 16
	if !strings.Contains(source, "://") {
		driver, conns = "sqlite", 1 // it has one writer, and a wait in the pool can be cancelled
		source = "file:" + url.PathEscape(source) + "?_pragma=journal_mode(WAL)&_pragma=busy_timeout(5000)"
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		return SQL{}, err
	}
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return SQL{}, errors.Join(err, db.Close())
	}
	return SQL{db}, nil
}

// Create adds an account, or returns [ErrDuplicate].
func (db SQL) Create(ctx context.Context, a Account) error {
	result, err := db.ExecContext(ctx, `INSERT INTO accounts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, a.ID, a.Currency, a.Balance)
	return needRow(result, err, ErrDuplicate)
}

// Account reads an account, or returns [ErrNotFound].
func (db SQL) Account(ctx context.Context, id string) (Account, error) {
	a := Account{ID: id}
	err := db.QueryRowContext(ctx, `SELECT currency, balance FROM accounts WHERE id = $1`, id).Scan(&a.Currency, &a.Balance)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return a, err
}

// Begin takes a connection from the pool, and begins a transaction on it.
func (db SQL) Begin(ctx context.Context) (Tx, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		_ = conn.Close() // fails only if the connection has been dropped already
		return nil, err
	}
	return sqlTx{conn, tx}, nil
}

type sqlTx struct {
	conn *sql.Conn
	tx   *sql.Tx
}

var errFunds = fmt.Errorf("%w: not enough money", ErrRefused)

func (x sqlTx) Move(ctx context.Context, t Transfer) error {
	result, err := x.tx.ExecContext(ctx, `INSERT INTO transfers VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, t.ID, t.From, t.To, t.Amount)
	if err := needRow(result, err, ErrDuplicate); err != nil {
		return err
	}
	changes := map[string]int64{t.From: -t.Amount, t.To: t.Amount}
	for _, id := range []string{min(t.From, t.To), max(t.From, t.To)} { // one order of locks, so no deadlock
		result, err := x.tx.ExecContext(ctx, `UPDATE accounts SET balance = balance + $1 WHERE id = $2 AND balance + $1 >= 0`, changes[id], id)
		if err := needRow(result, err, errFunds); err != nil {
			return err
		}
	}
	return nil
}

func (x sqlTx) Commit() error {
	defer x.conn.Close()
	return x.tx.Commit()
}

func (x sqlTx) Rollback() {
	defer x.conn.Close()
	_ = x.tx.Rollback() // fails if a cancel has broken the connection, which rolls back too
}

// needRow returns the error of a statement, or ifNone if it changed no row.
func needRow(result sql.Result, err, ifNone error) error {
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	if err == nil && rows == 0 {
		return ifNone
	}
	return err
}

// Package banktest holds the tests that the backend and its twin must both pass.
//
// They run on SQLite, and on PostgreSQL too if BREW_TEST_POSTGRES is the URL of a
// database in which they may create schemas.
package banktest

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/brew/brew/examples/backend/bank"
)

// asProgram is the variable that makes a test binary act as the program itself.
const asProgram = "BANKTEST_AS_PROGRAM"

// Main is the TestMain of a program, and fails if a goroutine is left behind.
func Main(m *testing.M, main func()) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

// Run runs every test against serve, on each database.
func Run(t *testing.T, serve bank.ServeFunc) {
	databases := []struct {
		name   string
		create func(*testing.T) string
	}{{"SQLite", newSQLite}, {"PostgreSQL", newPostgres}}
	tests := []struct {
		name string
		run  func(*fixture)
	}{
		{"transfers", testTransfers},
		{"malformed input", testMalformedInput},
		{"hedging", testHedging},
		{"retries", testRetries},
		{"rate limit", testRateLimit},
		{"single flight", testSingleFlight},
		{"rollback", testRollback},
		{"request ids", testRequestIDs},
		{"load", testLoad},
		{"SIGTERM", testSIGTERM},
	}
	for _, db := range databases {
		for _, test := range tests {
			t.Run(db.name+"/"+test.name, func(t *testing.T) {
				test.run(&fixture{T: t, serve: serve, source: db.create(t)})
			})
		}
	}
}

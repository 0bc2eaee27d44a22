module example.com/libraries

go 1.26.0

require (
	github.com/jackc/pgx/v5 v5.0.0
	github.com/brew/brew v0.0.0
)

replace (
	github.com/jackc/pgx/v5 => ./pgx
	github.com/brew/brew => ../../..
)

// Package repotest holds the tests of the repository as a whole: its manual, its
// layers, its dependencies and its installation.
//
// Those that build with a cold cache or may download modules run only on request:
//
//	go test ./internal/repotest -slow
package repotest

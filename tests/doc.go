// Package tests holds the tests that cut across brew's types: the rules of
// scheduling, cancellation and failure, the border with ordinary Go, and a model that
// runs random programs. The tests of one type lie beside its source.
package tests

// Package frames reads goroutine stacks, and parses the text that Go's runtime
// prints about them.
//
// Go promises neither the names of its own frames nor that text, so everything in
// brew that depends on them lies here. The tests of this package say which
// assumption a new release of Go has broken.
package frames

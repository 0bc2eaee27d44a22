//go:build js || wasip1

package brewnet

// The compiler prints this text as it refuses the package.
const _ int = "brewnet needs sockets, which WebAssembly does not have"

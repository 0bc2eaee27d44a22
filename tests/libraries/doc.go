// Package libraries tests that ordinary libraries run unchanged under the simulator.
// It is a module of its own, so that brew does not depend on them.
package libraries

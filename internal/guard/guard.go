// Package guard turns a panic into an error, so that CloudFormation still gets a signal or an answer after a bug.
package guard

import (
	"fmt"
	"runtime/debug"
)

// Call calls f and returns its error. If f panics, Call returns an error with the panic's value and a stack trace.
func Call(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}

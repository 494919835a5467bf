// Package guard turns a panic into an error, so that a bug still ends in a signal or an answer.
package guard

import (
	"fmt"
	"runtime/debug"
)

// Call returns f's error, or its panic as one.
func Call(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}

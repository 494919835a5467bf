// Package input reads and parses input files: JSON or YAML documents, and INI configuration.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Document parses a JSON or YAML file, or standard input if path is "-". It returns the raw bytes too. It gives up when
// ctx ends, because a pipe may never close.
func Document(ctx context.Context, path string) (*document.Node, []byte, error) {
	name := path
	if path == "-" {
		name = "<stdin>"
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("reading %s: %w", name, context.Cause(ctx))
	case err := <-done:
		if err != nil {
			message := fmt.Sprint("cannot read it: ", errors.Unwrap(err))
			return nil, nil, &document.Error{Pos: document.Pos{File: name}, Message: message}
		}
	}
	root, err := document.Parse(name, data)
	return root, data, err
}

// read reads at most one byte more than [document.MaxSize], which is enough for the parser to refuse the input.
func read(path string) ([]byte, error) {
	f := os.Stdin
	if path != "-" {
		var err error
		f, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
	}
	return io.ReadAll(io.LimitReader(f, document.MaxSize+1))
}

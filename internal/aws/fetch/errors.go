package fetch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

var (
	// ErrChecksum means that a download doesn't match the #sha256= in its URL.
	ErrChecksum = errors.New("wrong content")

	errChanged = errors.New("it changed during the download")
	errCut     = errors.New("the download was cut short")
	// errStorage is a local failure, such as a full disk, which no retry would fix.
	errStorage = errors.New("cannot store it")
)

// explain rewords an error from copying a download, and marks it for a retry unless it is local.
// It returns nil for nil.
func explain(err error) error {
	local, isLocal := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return nil
	case isLocal:
		return fmt.Errorf("%w in %s: %w", errStorage, local.Path, local.Err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return retry.Again(errCut)
	}
	return retry.Again(transport.Explain(err))
}

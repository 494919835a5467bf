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
	// ErrChecksum means that a download is not what its URL's #sha256= says.
	ErrChecksum = errors.New("wrong content")

	errChanged = errors.New("it changed during the download")
	errCut     = errors.New("the download was cut short")
	// errStorage is a failure of this host, such as a full disk, which no further request would mend.
	errStorage = errors.New("cannot store it")
)

// explain rewords the error of a copy, if there is one, and marks it for package retry.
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

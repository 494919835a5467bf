package archive

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"example.com/cfn-bootstrap/internal/durable"
)

func futimes(f *os.File, times [2]unix.Timeval) error { return unix.Futimes(int(f.Fd()), times[:]) }

func makeNode(*os.Root, string, member, durable.Attributes) error { return errors.ErrUnsupported }

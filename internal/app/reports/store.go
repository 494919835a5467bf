package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// store gives access to the files below a local folder or an S3 prefix.
type store struct {
	location string
	// names are relative to location, with slashes.
	names []string
	read  func(ctx context.Context, name string) ([]byte, error)
}

func open(ctx context.Context, s *session.Session, location string) (store, error) {
	if !weburl.Is(location) {
		return openFolder(location)
	}
	if folder, ok := s3.ParseFolder(location); ok {
		return openBucket(ctx, s, folder)
	}
	return store{}, errors.New("reports are read from s3://bucket/prefix or from a folder")
}

func openFolder(dir string) (store, error) {
	folder := os.DirFS(dir)
	st := store{location: path.Clean(dir)}
	st.read = func(_ context.Context, name string) ([]byte, error) { return fs.ReadFile(folder, name) }
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			st.names = append(st.names, name)
		}
		return err
	})
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return st, fmt.Errorf("cannot read the folder %s: %w", path.Join(dir, failed.Path), failed.Err)
	}
	return st, err
}

func openBucket(ctx context.Context, s *session.Session, folder s3.Object) (store, error) {
	signer, err := s.OperatorSigner(ctx)
	if err != nil {
		return store{}, err
	}
	folder.Region = cmp.Or(folder.Region, signer.Region)
	client := &s3.Client{Transport: s.HTTP, Credentials: signer.Credentials}
	st := store{location: folder.Location()}
	st.read = func(ctx context.Context, name string) ([]byte, error) {
		content, err := client.Get(ctx, folder.Below(name))
		return content.Body, err
	}
	st.names, err = client.List(ctx, folder)
	return st, err
}

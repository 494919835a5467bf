package cdk

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type fileAsset struct {
	Source       struct{ Path, Packaging string }
	Destinations map[string]struct{ BucketName, ObjectKey string }
}

// Publish writes the stack's file assets to dir/BUCKET/KEY, as `cdk deploy` would upload them. It returns a map from
// each written path to the asset's source path. It returns an error for an asset that a program has to build.
func (s Stack) Publish(dir, account, region string) (map[string]string, error) {
	sources := map[string]string{}
	environment := strings.NewReplacer("${AWS::AccountId}", account, "${AWS::Region}", region)
	for _, path := range s.assetManifests {
		var manifest struct{ Files map[string]fileAsset }
		if err := readJSON(path, &manifest); err != nil {
			return nil, err
		}
		for id, asset := range manifest.Files {
			if asset.Source.Path != "" && !filepath.IsAbs(asset.Source.Path) {
				asset.Source.Path = filepath.Join(filepath.Dir(path), asset.Source.Path)
			}
			for _, to := range asset.Destinations {
				object := environment.Replace(to.BucketName + "/" + to.ObjectKey)
				if err := asset.publish(dir, object); err != nil {
					return nil, fmt.Errorf("%s: asset %s: %w", path, id, err)
				}
				sources[filepath.Join(dir, object)] = asset.Source.Path
			}
		}
	}
	return sources, nil
}

func (a fileAsset) publish(dir, object string) error {
	source := a.Source.Path
	switch {
	case source == "":
		return errors.New("it is built by a program, and a rehearsal doesn't run such programs")
	case !filepath.IsLocal(object):
		return fmt.Errorf("%q is not the name of an object", object)
	}
	path := filepath.Join(dir, object)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	if a.Source.Packaging == "zip" {
		return errors.Join(writeZip(out, source), out.Close())
	}
	return errors.Join(copyFile(out, source), out.Close())
}

// writeZip writes a zip archive of dir. It follows symbolic links, as the CDK does.
func writeZip(out io.Writer, dir string) error {
	w := zip.NewWriter(out)
	return errors.Join(addTree(w, dir, ""), w.Close())
}

func addTree(w *zip.Writer, path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return addFile(w, path, name, info)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		inner := strings.TrimPrefix(name+"/"+entry.Name(), "/")
		if err := addTree(w, filepath.Join(path, entry.Name()), inner); err != nil {
			return err
		}
	}
	return nil
}

func addFile(w *zip.Writer, path, name string, info fs.FileInfo) error {
	header := &zip.FileHeader{Name: name}
	header.SetMode(info.Mode())
	member, err := w.CreateHeader(header)
	if err != nil {
		return err
	}
	return copyFile(member, path)
}

func copyFile(out io.Writer, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}

package input

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/ini"
)

// INIFile parses the file at path into c, and reports whether it succeeded. Problems are recorded in r.
func INIFile(r *ini.Reader, c *ini.Config, path string) bool {
	data, err := os.ReadFile(path)
	if err != nil {
		reportUnreadable(r, path, err)
		return false
	}
	return r.Add(c, path, data)
}

// INIFiles parses into c the file main, if it exists, and then the files in dir that wanted accepts, in name order. It
// reports whether they all parsed.
func INIFiles(r *ini.Reader, c *ini.Config, main, dir string, wanted func(name string) bool) bool {
	paths := []string{main}
	entries, err := os.ReadDir(dir)
	ok := err == nil || errors.Is(err, fs.ErrNotExist)
	if !ok {
		reportUnreadable(r, dir, err)
	}
	for _, entry := range entries {
		if wanted(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			ok = INIFile(r, c, path) && ok
		}
	}
	return ok
}

func reportUnreadable(r *ini.Reader, path string, err error) {
	r.Report(initconfig.Error, "syntax", document.Pos{File: path}, "cannot read it: %v", errors.Unwrap(err))
}

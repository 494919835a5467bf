package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// host holds the facts about this machine that the config depends on.
type host struct {
	root fs.FS
	// bin is the directory of cfn-init and cfn-hup.
	bin         string
	systemd     bool
	environment []string
}

// read returns a file's text, which is empty if it can't be read.
func (h host) read(name string) (text string, exists bool) {
	data, err := fs.ReadFile(h.root, strings.TrimPrefix(name, "/"))
	return string(data), !errors.Is(err, fs.ErrNotExist)
}

// programsDir returns the running executable's directory. It returns an error if cfn-init or cfn-hup is missing there,
// or if the path would need shell quoting.
func programsDir() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(self)
	for _, name := range []string{"cfn-init", "cfn-hup"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil || shellWord(dir) != dir {
			return "", fmt.Errorf("a service can't run %s from %s; run cfn-bootstrap install first", name, dir)
		}
	}
	return dir, nil
}

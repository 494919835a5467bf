// Package bundle packs the bridge and a handler's files for Lambda, or for the registry.
package bundle

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
)

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// Write writes a zip of the bridge and the files in dir to output. The zip is a registry package if handlers is a
// single registry type, and otherwise a Lambda function. binaryPath is the bridge executable to pack. Empty means the
// running one.
func Write(output, dir, binaryPath string, handlers handler.Set) error {
	binary, binaryErr := readBinary(binaryPath)
	dir, dirErr := filepath.Abs(dir)
	output, outputErr := filepath.Abs(output)
	err := errors.Join(binaryErr, dirErr, outputErr)
	if err != nil {
		return err
	}
	var archive []byte
	if len(handlers) == 1 && handlers[0].IsRegistryType() {
		archive, err = registryZip(handlers[0].Schema, dir, binary, output)
	} else {
		archive, err = functionZip(dir, binary, output)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(output, archive, 0o666)
}

func readBinary(path string) ([]byte, error) {
	if path != "" {
		return os.ReadFile(path)
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// functionZip returns a Lambda zip of binary, named bootstrap, and the files in dir, except hidden ones and skip.
func functionZip(dir string, binary []byte, skip string) ([]byte, error) {
	if _, err := elf.NewFile(bytes.NewReader(binary)); err != nil {
		return nil, errors.New("the binary is not for Linux; name a Linux build with --binary")
	}
	files := []file{{"bootstrap", 0o755, binary}}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || path == skip:
			return nil
		case name == "bootstrap":
			return fmt.Errorf("%s is in the way: that name is the bridge's", path)
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file", path)
		}
		// Lambda runs as another user, who must be able to read everything.
		f := file{name: name, mode: 0o644}
		if info.Mode()&0o100 != 0 {
			f.mode = 0o755
		}
		f.content, err = os.ReadFile(path)
		files = append(files, f)
		return err
	})
	if err != nil {
		return nil, err
	}
	return pack(files)
}

// registryZip returns the zip that `aws cloudformation register-type` takes.
func registryZip(s *schema.Schema, dir string, binary []byte, skip string) ([]byte, error) {
	if f, err := elf.NewFile(bytes.NewReader(binary)); err != nil || f.Machine != elf.EM_X86_64 {
		return nil, errors.New("the registry runs linux/amd64; name that build with --binary")
	}
	function, err := functionZip(dir, binary, skip)
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(`{"artifact_type": "RESOURCE", "typeName": %q, "language": "go", `+
		`"runtime": "provided.al2023", "entrypoint": "bootstrap", "testEntrypoint": "bootstrap", `+
		`"settings": {"protocolVersion": "2.0.0"}}`+"\n", s.TypeName)
	return pack([]file{
		{"schema.json", 0o644, s.Source},
		{".rpdk-config", 0o644, []byte(settings)},
		{"handler.zip", 0o644, function},
	})
}

// pack zips files reproducibly, so that an unchanged handler is not deployed again.
func pack(files []file) ([]byte, error) {
	modified := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return b.Bytes(), err
}

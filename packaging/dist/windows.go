package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tc-hib/winres"
	resource "github.com/tc-hib/winres/version"

	"example.com/cfn-bootstrap/internal/version"
)

// english is the language of the version resource, and of the MSI.
const english = 1033

// windows builds the MSI, the zip, and a test program for checking on real Windows what Wine can't show.
func (r *release) windows(arch string) error {
	binary, err := compile(filepath.Join(r.work, "built.exe"), "cfn-bootstrap", "windows", arch)
	if err != nil {
		return err
	}
	if binary, err = withVersion(binary); err != nil {
		return err
	}
	name := fmt.Sprintf("cfn-bootstrap-%s-windows-%s", version.Number, arch)
	if err := r.msi(name+".msi", binary); err != nil {
		return err
	}
	archive, err := r.zip(binary)
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.output("%s.zip", name), archive, 0o644); err != nil {
		return err
	}
	tests := r.output("%s-test.exe", name)
	return run(buildEnv("windows", arch), append(buildArgs("test", tests), "-c", "./test/windows")...)
}

// programNames returns the names that the program is copied to, since neither an MSI nor a zip can make links.
func programNames() []string {
	return []string{"winhup", "cfn-bootstrap", "cfn-init", "cfn-signal", "cfn-hup", "cfn-get-metadata"}
}

// withVersion adds a version resource, which Windows Installer and inventory tools use to identify a program.
func withVersion(binary []byte) ([]byte, error) {
	var info resource.Info
	info.SetFileVersion(numericVersion())
	info.SetProductVersion(version.Number)
	var resources winres.ResourceSet
	err := errors.Join(
		info.Set(english, resource.ProductName, "cfn-bootstrap"),
		info.Set(english, resource.FileDescription, "CloudFormation's instance helpers"))
	if err != nil {
		return nil, err
	}
	resources.SetVersionInfo(info)
	var b bytes.Buffer
	err = resources.WriteToEXE(&b, bytes.NewReader(binary))
	return b.Bytes(), err
}

// numericVersion returns the release's version without any suffix, which Windows doesn't allow.
func numericVersion() string {
	numbers, _, _ := strings.Cut(version.Number, "-")
	return numbers
}

func (r *release) zip(binary []byte) ([]byte, error) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range programNames() {
		member, err := w.CreateHeader(&zip.FileHeader{Name: name + ".exe", Method: zip.Deflate, Modified: r.time})
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(binary); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return b.Bytes(), err
}

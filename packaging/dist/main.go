// Command dist builds a release. Two builds of one commit give the same bytes, except for the MSI.
package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/version"
	"example.com/cfn-bootstrap/packaging"
)

const maxBinarySize = 20_000_000

type release struct {
	out, nfpm, key string
	// work is a temporary directory.
	work    string
	time    time.Time
	written []string
	// leftOut lists the files that this machine can't build, each with the reason.
	leftOut []string
}

func main() {
	var r release
	flag.StringVar(&r.out, "out", "dist", "the directory to write to")
	flag.StringVar(&r.nfpm, "nfpm", "nfpm", "the nfpm program")
	flag.StringVar(&r.key, "key", "", "an OpenPGP private key to sign with; its passphrase is in NFPM_PASSPHRASE")
	targets := flag.String("targets", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64",
		"the systems to build for")
	flag.Parse()
	if err := r.run(strings.Fields(*targets)); err != nil {
		log.Fatal(err)
	}
	for _, what := range r.leftOut {
		fmt.Fprintln(os.Stderr, "Left out:", what)
	}
}

func (r *release) run(targets []string) (err error) {
	if r.work, err = os.MkdirTemp("", "dist"); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	r.time = sourceTime()
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		if err := r.target(system, arch); err != nil {
			return err
		}
	}
	if err := r.cdkPackage(); err != nil {
		return err
	}
	return r.checksums()
}

// sourceTime returns the timestamp for the release's files: SOURCE_DATE_EPOCH, or else the last commit's time, or else
// a fixed date.
func sourceTime() time.Time {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		committed, _ := exec.Command("git", "log", "-1", "--format=%ct").Output()
		text = string(committed)
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Unix(seconds, 0).UTC()
}

func (r *release) target(system, arch string) error {
	if system == "windows" {
		return r.windows(arch)
	}
	if _, err := r.build("cfn-rehearse", system, arch); err != nil {
		return err
	}
	helpers, err := r.build("cfn-bootstrap", system, arch)
	if err != nil || system != "linux" {
		return err
	}
	bridge, err := r.build("cfn-resource-bridge", system, arch)
	if err != nil {
		return err
	}
	// tar would overwrite a template's own unit, so the tarball has none. `cfn-bootstrap install` adds ours.
	isUnit := func(f packaging.File) bool { return f.Path == packaging.UnitPath }
	tarball, err := r.tarball(slices.DeleteFunc(packaging.Files("/usr/local", helpers, cli.Manuals()), isUnit))
	if err != nil {
		return err
	}
	path := r.output("cfn-bootstrap-%s-linux-%s.tar.gz", version.Number, arch)
	if err := os.WriteFile(path, tarball, 0o644); err != nil {
		return err
	}
	for _, p := range []product{helpersProduct(helpers), bridgeProduct(bridge)} {
		for _, format := range []string{"deb", "rpm"} {
			if err := r.pack(p, format, arch); err != nil {
				return err
			}
		}
	}
	return nil
}

// output adds a file to the release's list, and returns the path to write it to.
func (r *release) output(format string, args ...any) string {
	name := fmt.Sprintf(format, args...)
	r.written = append(r.written, name)
	return filepath.Join(r.out, name)
}

func run(env []string, args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return nil
}

func (r *release) build(name, system, arch string) ([]byte, error) {
	return compile(r.output("%s-%s-%s", name, system, arch), name, system, arch)
}

func buildEnv(system, arch string) []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
}

func buildArgs(verb, output string) []string {
	ldflags := "-s -w -buildid= -X example.com/cfn-bootstrap/internal/version.Number=" + version.Number
	return []string{
		"go", verb, "-trimpath", "-buildvcs=false", "-tags", "lambda.norpc", "-ldflags", ldflags, "-o", output,
	}
}

func compile(path, name, system, arch string) ([]byte, error) {
	if err := run(buildEnv(system, arch), append(buildArgs("build", path), "./cmd/"+name)...); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if len(binary) > maxBinarySize && name != "cfn-rehearse" { // it isn't installed on instances
		err = fmt.Errorf("%s is %d bytes, past the limit of %d", path, len(binary), maxBinarySize)
	}
	return binary, err
}

// tarball returns a gzipped tar of files, to be unpacked at /. It has no directory entries, so it changes no existing
// directory.
func (r *release) tarball(files []packaging.File) ([]byte, error) {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, f := range files {
		h := &tar.Header{
			Name: f.Path[1:], Mode: int64(f.Mode), Size: int64(len(f.Content)),
			ModTime: r.time, Uname: "root", Gname: "root",
		}
		if f.Target != "" {
			h.Typeflag = tar.TypeSymlink
			h.Mode = 0o777
			h.Linkname, _ = filepath.Rel(filepath.Dir(f.Path), f.Target) // both are absolute
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packaging.Gzip(b.String()), err
}

func (r *release) checksums() error {
	var sums []byte
	slices.Sort(r.written)
	for _, name := range r.written {
		content, err := os.ReadFile(filepath.Join(r.out, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	path := filepath.Join(r.out, "SHA256SUMS")
	if err := os.WriteFile(path, sums, 0o644); err != nil {
		return err
	}
	if r.key == "" {
		return nil
	}
	// Import the key into a temporary keyring, which is removed with the work directory.
	home := []string{"GNUPGHOME=" + r.work}
	passphrase := filepath.Join(r.work, "passphrase")
	defer func() { _ = run(home, "gpgconf", "--kill", "gpg-agent") }()
	if err := os.WriteFile(passphrase, []byte(os.Getenv("NFPM_PASSPHRASE")), 0o600); err != nil {
		return err
	}
	gpg := []string{
		"gpg", "--batch", "--quiet", "--yes", "--pinentry-mode", "loopback", "--passphrase-file", passphrase,
	}
	if err := run(home, slices.Concat(gpg, []string{"--import", r.key})...); err != nil {
		return err
	}
	return run(home, slices.Concat(gpg, []string{"--armor", "--detach-sign", path})...)
}

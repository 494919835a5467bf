package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"example.com/cfn-bootstrap/internal/version"
	"example.com/cfn-bootstrap/packaging"
)

// cdkPackage writes the construct library as an npm tarball that includes the programs for both architectures.
func (r *release) cdkPackage() error {
	programs := []string{"cfn-bootstrap-linux-amd64", "cfn-bootstrap-linux-arm64"}
	isMissing := func(name string) bool { return !slices.Contains(r.written, name) }
	if npm, _ := exec.LookPath("npm"); npm == "" || slices.ContainsFunc(programs, isMissing) {
		r.leftOut = append(r.leftOut, "the CDK package, which needs npm and the targets linux/amd64 and linux/arm64")
		return nil
	}
	dir, err := r.compileCDK()
	if err != nil {
		return err
	}
	sources := map[string]string{"LICENSE": "LICENSE"}
	for _, name := range programs {
		sources["programs/"+name] = filepath.Join(r.out, name)
	}
	for _, pattern := range []string{"package.json", "README.md", "install.sh", ".jsii", "lib/*.*", "lib/*/*.*"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, name := range names {
			sources[name] = filepath.Join(dir, name)
		}
	}
	// Unlike `npm pack`, this gives the same bytes under any umask.
	var files []packaging.File
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		content, err := os.ReadFile(sources[name])
		if err != nil {
			return err
		}
		files = append(files, dataFile("/package/"+name, content))
	}
	tarball, err := r.tarball(files)
	if err != nil {
		return err
	}
	return os.WriteFile(r.output("cdk-cfn-bootstrap-%s.tgz", version.Number), tarball, 0o644)
}

// compileCDK compiles the library in a temporary copy, because the release's version must be written to package.json
// for jsii.
func (r *release) compileCDK() (dir string, err error) {
	dir = filepath.Join(r.work, "cdk")
	err = errors.Join(
		os.CopyFS(filepath.Join(dir, "src"), os.DirFS("cdk/src")),
		run(nil, "cp", "cdk/package.json", "cdk/package-lock.json", "cdk/tsconfig.build.json", "cdk/README.md",
			"cdk/install.sh", dir),
	)
	if err != nil {
		return "", err
	}
	npm := []string{"npm", "--prefix", dir, "--loglevel", "error"}
	for _, args := range [][]string{
		{"ci", "--ignore-scripts", "--no-audit", "--prefer-offline"},
		{"version", "--allow-same-version", "--no-git-tag-version", version.Number},
		{"run", "build"},
	} {
		if err := run(nil, slices.Concat(npm, args)...); err != nil {
			return "", err
		}
	}
	return dir, nil
}

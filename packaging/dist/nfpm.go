package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/version"
	"example.com/cfn-bootstrap/packaging"
)

const maintainer = "cfn-bootstrap maintainers <maintainers@example.com>"

// nfpmConfig is the part of nfpm's configuration that we use. We write it as JSON, which nfpm reads as YAML.
type nfpmConfig struct {
	Name        string            `json:"name"`
	Arch        string            `json:"arch"`
	Version     string            `json:"version"`
	Release     string            `json:"release"`
	Epoch       string            `json:"epoch,omitempty"`
	Section     string            `json:"section"`
	Priority    string            `json:"priority"`
	Maintainer  string            `json:"maintainer"`
	Description string            `json:"description"`
	License     string            `json:"license,omitempty"`
	ModTime     time.Time         `json:"mtime"`
	Provides    []string          `json:"provides,omitempty"`
	Conflicts   []string          `json:"conflicts,omitempty"`
	Replaces    []string          `json:"replaces,omitempty"`
	Contents    []nfpmContent     `json:"contents"`
	Scripts     map[string]string `json:"scripts"`
	Deb         nfpmFormat        `json:"deb"`
	RPM         nfpmFormat        `json:"rpm"`
}

type nfpmContent struct {
	Source string `json:"src,omitempty"`
	Path   string `json:"dst"`
	Type   string `json:"type,omitempty"`
	Info   struct {
		Mode    uint32    `json:"mode,omitempty"`
		ModTime time.Time `json:"mtime"`
	} `json:"file_info"`
}

type nfpmFormat struct {
	BuildHost string            `json:"buildhost,omitempty"`
	Scripts   map[string]string `json:"scripts,omitempty"`
	Signature map[string]string `json:"signature,omitempty"`
}

// pack builds one package.
func (r *release) pack(p product, format, arch string) error {
	config := nfpmConfig{
		Name: p.name, Arch: arch, Version: version.Number, Release: "1", Section: "admin", Priority: "optional",
		Maintainer: maintainer, Description: p.description, ModTime: r.time, Scripts: map[string]string{},
	}
	if r.key != "" {
		config.Deb.Signature = map[string]string{"key_file": r.key}
		config.RPM.Signature = config.Deb.Signature
	}
	s := stager{dir: r.work}
	var files []packaging.File
	var target string
	if format == "deb" {
		files = r.forDeb(p, &config, &s)
		target = r.output("%s_%s-1_%s.deb", p.name, version.Number, arch)
	} else {
		rpmArch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch]
		files = forRPM(p, &config, &s)
		target = r.output("%s-%s-1.%s.rpm", p.name, version.Number, rpmArch)
	}
	for _, f := range files {
		content := nfpmContent{Path: f.Path}
		content.Info.Mode = uint32(f.Mode.Perm())
		content.Info.ModTime = r.time
		switch {
		case f.Mode.IsDir():
			content.Type = "dir"
		case f.Target == "":
			content.Source = s.write(f.Content)
		case filepath.Dir(f.Target) == filepath.Dir(f.Path):
			content.Type = "symlink"
			content.Source = filepath.Base(f.Target)
		default:
			content.Type = "symlink"
			content.Source = f.Target
		}
		config.Contents = append(config.Contents, content)
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	path := s.write(text)
	if s.err != nil {
		return s.err
	}
	env := []string{fmt.Sprint("SOURCE_DATE_EPOCH=", r.time.Unix())}
	return run(env, r.nfpm, "package", "--config", path, "--packager", format, "--target", target)
}

func (r *release) forDeb(p product, config *nfpmConfig, s *stager) []packaging.File {
	if p.debReplaces != "" {
		config.Conflicts = []string{p.debReplaces}
		config.Replaces = config.Conflicts
	}
	s.script(config.Scripts, "preinstall", `[ "$1" != abort-upgrade ]`, p.beforeInstall)
	s.script(config.Scripts, "postinstall", `[ "$1" = configure ]`, p.afterInstall)
	s.script(config.Scripts, "preremove", `[ "$1" = remove ]`, p.beforeRemoval)
	if slices.ContainsFunc(p.files, func(f packaging.File) bool { return strings.HasPrefix(f.Path, "/opt/") }) {
		// No Debian package owns /opt, so dpkg removes it along with our package if it is empty.
		s.script(config.Scripts, "postremove", "[ ! -e /opt ]", "mkdir -m 755 /opt")
	}
	changelog := fmt.Sprintf("%s (%s-1) stable; urgency=medium\n\n  * Release %[2]s.\n\n -- %s  %s\n",
		p.name, version.Number, maintainer, r.time.Format(time.RFC1123Z))
	copyright := "Copyright 2026 The cfn-bootstrap authors\n\nLicensed under the Apache License, Version 2.0, " +
		"which is in\n/usr/share/common-licenses/Apache-2.0.\n"
	return append(slices.Clone(p.files),
		dataFile("/usr/share/doc/"+p.name+"/changelog.Debian.gz", packaging.Gzip(changelog)),
		dataFile("/usr/share/doc/"+p.name+"/copyright", []byte(copyright)),
		dataFile("/usr/share/lintian/overrides/"+p.name, []byte(p.lintian)))
}

func dataFile(path string, content []byte) packaging.File {
	return packaging.File{Path: path, Mode: 0o644, Content: content}
}

func forRPM(p product, config *nfpmConfig, s *stager) []packaging.File {
	config.License = "Apache-2.0"
	config.RPM.BuildHost = "localhost"
	config.RPM.Scripts = map[string]string{}
	if p.rpmReplaces != "" {
		// Templates run `yum update -y aws-cfn-bootstrap`, which fails under dnf unless a package of exactly that name
		// is installed. Provides and Obsoletes are not enough. The epoch outranks every release of AWS's.
		config.Name = p.rpmReplaces
		config.Epoch = "1000"
		config.Provides = []string{p.name + " = " + version.Number + "-1"}
	}
	s.script(config.Scripts, "preinstall", "true", p.beforeInstall)
	s.script(config.RPM.Scripts, "posttrans", "true", p.afterInstall) // after the replaced package's scripts
	s.script(config.Scripts, "preremove", `[ "$1" = 0 ]`, p.beforeRemoval)
	license, err := os.ReadFile("LICENSE")
	s.err = errors.Join(s.err, err)
	files := append(slices.Clone(p.files), dataFile("/usr/share/licenses/"+p.name+"/LICENSE", license))
	// rpm removes only the directories that a package lists.
	for _, f := range slices.Clone(files) {
		for dir := filepath.Dir(f.Path); strings.Contains(dir, p.name); dir = filepath.Dir(dir) {
			if !slices.ContainsFunc(files, func(listed packaging.File) bool { return listed.Path == dir }) {
				files = append(files, packaging.File{Path: dir, Mode: os.ModeDir | 0o755})
			}
		}
	}
	return files
}

// stager writes the temporary files that nfpm reads, and accumulates any errors.
type stager struct {
	dir   string
	count int
	err   error
}

func (s *stager) write(content []byte) string {
	s.count++
	path := filepath.Join(s.dir, fmt.Sprint("file", s.count))
	s.err = errors.Join(s.err, os.WriteFile(path, content, 0o600))
	return path
}

func (s *stager) script(scripts map[string]string, name, condition, body string) {
	if body != "" {
		scripts[name] = s.write(fmt.Appendf(nil, "#!/bin/sh\nset -e\n%s || exit 0\n%s\n", condition, body))
	}
}

// Package packaging says which files an installation has, and puts them in place without a package manager.
//
// It is wired with this module's internal types, and is not an API for other programs.
package packaging

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/options"
	"example.com/cfn-bootstrap/internal/version"
)

var (
	//go:embed cfn-hup.service
	hupUnit string
	//go:embed cfn-hup.init
	hupInitScript string
)

const (
	program = "cfn-bootstrap"
	// The unit is here under any prefix. From /usr/local it would hide the one that templates write to /lib.
	unitPath       = "/usr/lib/systemd/system/cfn-hup.service"
	initScriptPath = "/etc/init.d/cfn-hup"
	// signature is in the text files that are ours.
	signature = "# Installed with cfn-bootstrap"
)

// File is a file or a symbolic link of an installation.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
	// Target, if set, is the absolute path that the link leads to.
	Target string
}

// Files returns an installation of the helpers under prefix. binary is cfn-bootstrap itself.
func Files(prefix string, binary []byte, manuals []*options.Program) []File {
	bin := path.Join(prefix, "bin")
	unit, initScript := HupService(bin)
	files := []File{
		{Path: path.Join(bin, program), Mode: 0o755, Content: binary},
		{Path: unitPath, Mode: 0o644, Content: []byte(unit)},
		{Path: sharedInitScript(prefix), Mode: 0o755, Content: []byte(initScript)},
		// These, and the links in bin beside them, are laid out as below apiToolsPath, which leads here.
		{Path: path.Join(sharedDir(prefix), "init/redhat/cfn-hup"), Mode: 0o755, Content: []byte(initScript)},
		{Path: path.Join(sharedDir(prefix), "init/systemd/cfn-hup.service"), Mode: 0o644, Content: []byte(unit)},
	}
	files = append(files, links(path.Join(sharedDir(prefix), "bin"), prefix)...)
	files = append(files, links(bin, prefix)...)
	files = append(files, links("/opt/aws/bin", prefix)...) // CDK has this written into it
	for _, manual := range manuals {
		files = append(files, Manuals(prefix, manual)...)
	}
	return files
}

// TarballFiles is [Files] without the unit, which tar would write over a template's own. [Installer.Install] adds it.
func TarballFiles(prefix string, binary []byte, manuals []*options.Program) []File {
	return slices.DeleteFunc(Files(prefix, binary, manuals), func(f File) bool { return f.Path == unitPath })
}

// HupService returns the systemd unit and the init script for a cfn-hup in the directory bin.
func HupService(bin string) (unit, initScript string) {
	inBin := strings.NewReplacer("/usr/bin/", bin+"/").Replace
	return inBin(hupUnit), inBin(hupInitScript)
}

func sharedDir(prefix string) string { return path.Join(prefix, "share", program) }

func sharedInitScript(prefix string) string { return path.Join(sharedDir(prefix), "init.d", "cfn-hup") }

func links(dir, prefix string) []File {
	var files []File
	for _, name := range []string{"cfn-init", "cfn-signal", "cfn-hup", "cfn-get-metadata"} {
		files = append(files, File{Path: path.Join(dir, name), Target: path.Join(prefix, "bin", program)})
	}
	return files
}

// Manuals returns a program's man page and shell completions.
func Manuals(prefix string, p *options.Program) []File {
	shared := func(name string, content []byte) File {
		return File{Path: path.Join(prefix, "share", name), Mode: 0o644, Content: content}
	}
	return []File{
		shared("man/man1/"+p.Name+".1.gz", Gzip(p.ManPage(version.Number))),
		shared("bash-completion/completions/"+p.Name, []byte(p.BashCompletion())),
		shared("zsh/site-functions/_"+p.Name, []byte(p.ZshCompletion())),
	}
}

// Gzip compresses a document as distributions want it: hard, and without a time in it.
func Gzip(text string) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression) // the level is valid, and a buffer takes any write
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.Bytes()
}

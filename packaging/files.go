// Package packaging lists the files of an installation. The deb, the rpm, the tarball and `cfn-bootstrap install`
// are all made from that list.
package packaging

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io/fs"
	"path"
	"strings"

	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/version"
)

var (
	//go:embed cfn-hup.service
	hupUnit string
	//go:embed cfn-hup.init
	hupInitScript string
)

const (
	// ProgramName is the name of the one executable, which each helper's link points to.
	ProgramName = "cfn-bootstrap"
	// UnitPath is cfn-hup's systemd unit. It is the same for every prefix, because a unit in /usr/local would override
	// the one that templates write to /lib.
	UnitPath = "/usr/lib/systemd/system/cfn-hup.service"
	// InitScriptPath is cfn-hup's init script, a link to [SharedInitScript].
	InitScriptPath = "/etc/init.d/cfn-hup"
	// Signature is a line in our unit and init script that distinguishes them from those that a template writes.
	Signature = "# Installed with cfn-bootstrap"
)

// File is a file or a symbolic link of an installation.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
	// Target is the absolute path that a link points to. Empty means a regular file.
	Target string
}

// Files returns the files and links that install the helpers under prefix. binary is the cfn-bootstrap executable.
func Files(prefix string, binary []byte, manuals []*options.Program) []File {
	bin := path.Join(prefix, "bin")
	unit, initScript := HupService(bin)
	files := []File{
		{Path: path.Join(bin, ProgramName), Mode: 0o755, Content: binary},
		{Path: UnitPath, Mode: 0o644, Content: []byte(unit)},
		{Path: SharedInitScript(prefix), Mode: 0o755, Content: []byte(initScript)},
		// APIToolsPath links to the shared directory, so these files and the links in its bin follow AWS's layout
		// there.
		{Path: path.Join(SharedDir(prefix), "init/redhat/cfn-hup"), Mode: 0o755, Content: []byte(initScript)},
		{Path: path.Join(SharedDir(prefix), "init/systemd/cfn-hup.service"), Mode: 0o644, Content: []byte(unit)},
	}
	files = append(files, Links(path.Join(SharedDir(prefix), "bin"), prefix)...)
	files = append(files, Links(bin, prefix)...)
	files = append(files, Links("/opt/aws/bin", prefix)...) // CDK hard-codes this directory
	for _, manual := range manuals {
		files = append(files, Manuals(prefix, manual)...)
	}
	return files
}

// HupService returns the systemd unit and the init script for a cfn-hup in the directory bin.
func HupService(bin string) (unit, initScript string) {
	inBin := strings.NewReplacer("/usr/bin/", bin+"/").Replace
	return inBin(hupUnit), inBin(hupInitScript)
}

// SharedDir returns the directory for the installation's data files.
func SharedDir(prefix string) string { return path.Join(prefix, "share", ProgramName) }

// SharedInitScript returns the path of the real file behind the init script's links.
func SharedInitScript(prefix string) string { return path.Join(SharedDir(prefix), "init.d", "cfn-hup") }

// Links returns a link in dir for each helper, pointing to the program under prefix.
func Links(dir, prefix string) []File {
	var files []File
	for _, name := range []string{"cfn-init", "cfn-signal", "cfn-hup", "cfn-get-metadata"} {
		files = append(files, File{Path: path.Join(dir, name), Target: path.Join(prefix, "bin", ProgramName)})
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

// Gzip compresses a document as distributions require: at the best compression, and without a timestamp.
func Gzip(text string) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression) // the level is valid, and a buffer takes any write
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.Bytes()
}

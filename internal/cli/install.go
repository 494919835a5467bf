package cli

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/internal/app/install"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// Manuals returns the programs that get a man page and completions.
func Manuals() []*options.Program {
	programs := []*options.Program{bootstrapProgram()}
	for _, helper := range helpers() {
		programs = append(programs, helper.command().Program)
	}
	return programs
}

func installCommand() Command {
	return installer(&options.Program{
		Name:    "cfn-bootstrap install",
		Summary: "install this file and the helpers' links, service and manuals",
		Description: "Copies this file to PREFIX/bin, links the helpers there and in /opt/aws/bin, and adds\n" +
			"cfn-hup's service, the man pages and the completions. What was in the way is kept for\n" +
			"uninstall to put back.",
		Example: "sudo ./cfn-bootstrap install",
	}, (*install.Installer).Install)
}

func uninstallCommand() Command {
	return installer(&options.Program{
		Name:        "cfn-bootstrap uninstall",
		Summary:     "undo install",
		Description: "Removes what install added and puts back what it replaced. Configuration, state and logs stay.",
		Example:     "sudo cfn-bootstrap uninstall",
	}, (*install.Installer).Uninstall)
}

func installer(p *options.Program, do func(*install.Installer, context.Context) error) Command {
	p.Usage = []string{"[--root DIR] [--prefix DIR]"}
	p.Init()
	root := p.String("root", "/", "work on the system below `DIR`, such as a mounted image, and leave services alone")
	prefix := p.String("prefix", "/usr/local", "where bin, lib and share are, as `DIR` (default /usr/local)")
	packaged := p.Bool("packaged", false, "do only what the deb and the rpm leave to their scripts")
	return Command{p, func(ctx context.Context) error {
		if p.NArg() > 0 {
			return errors.New("this takes no arguments; did you mean --root?")
		}
		if err := platform.RequireLinux(p.Name, "use the MSI"); err != nil {
			return err
		}
		runner := session.New(session.Options{Program: p.Name}).Runner
		in := &install.Installer{
			Root: *root, Prefix: *prefix, Packaged: *packaged, Manuals: Manuals(), Runner: runner,
		}
		return do(in, ctx)
	}}
}

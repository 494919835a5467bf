package bridge

import (
	"context"
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge"
	"example.com/cfn-bootstrap/internal/app/bridge/bundle"
	"example.com/cfn-bootstrap/internal/app/bridge/contract"
	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/input"
	"example.com/cfn-bootstrap/internal/text/display"
)

const errFailed = process.Exit(1)

func invokeCommand() *command {
	c := newCommand(options.Program{
		Name:    name + " invoke",
		Summary: "run one request here, and print the answer",
		Usage:   []string{"[options] EVENT.json|-"},
		Description: "Runs the script for a custom resource's or a registry type's event, and prints the answer\n" +
			"without sending it. Exits 1 if that is FAILED. The example runs in the source's\n" +
			"examples/custom-resource.",
		Example: "DIRECTORY_ROOT=$(mktemp -d) " + name + " invoke -c handler event.json",
	}, "/etc/cfn")
	c.run = c.invoke
	return c
}

func (c *command) invoke(ctx context.Context) error {
	if c.NArg() != 1 {
		return errors.New("give exactly one event file, or - for standard input")
	}
	handlers, log, err := c.load()
	if err != nil {
		return err
	}
	event, _, err := input.Document(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	replies, err := bridge.Invoke(ctx, log, handlers, event)
	for _, reply := range replies {
		fmt.Printf("%s\n", reply.Body)
		if reply.Failed {
			err = errFailed
		}
	}
	return err
}

func testCommand() *command {
	c := newCommand(options.Program{
		Name:    name + " test",
		Summary: "take a handler through a resource's life, and report each rule that it breaks",
		Usage:   []string{"[options] [PROPERTIES.json [UPDATED.json]]"},
		Description: "Really runs the scripts: creates a resource with the first file's properties, updates it\n" +
			"to the second's, and deletes it; for a registry type, also reads and lists it. Exits 1 if a\n" +
			"rule is broken.",
		Example: name + " test -c ./handler create.json update.json",
	}, "/etc/cfn")
	section := c.String("section", "", "the `NAME` of the section to test, if there are several")
	c.run = func(ctx context.Context) error { return c.test(ctx, *section) }
	return c
}

func (c *command) test(ctx context.Context, section string) error {
	if c.NArg() > 2 {
		return errors.New("give at most two files of properties")
	}
	handlers, _, err := c.load()
	if err != nil {
		return err
	}
	h, err := choose(handlers, section)
	if err != nil {
		return err
	}
	created := &document.Node{Kind: document.Object}
	updated := created
	for i, path := range c.Args() {
		updated, _, err = input.Document(ctx, path)
		if err != nil {
			return err
		}
		if updated.Kind != document.Object {
			return fmt.Errorf("%s: properties must be an object, not %s", updated.Pos, updated.Kind)
		}
		if i == 0 {
			created = updated
		}
	}
	for _, verdict := range contract.Test(ctx, h, created, updated) {
		if verdict.Broken == "" {
			fmt.Println("ok     ", verdict.Rule)
			continue
		}
		fmt.Println("BROKEN ", display.Indented(verdict.Rule+": "+verdict.Broken))
		err = errFailed
	}
	return err
}

func packageCommand() *command {
	c := newCommand(options.Program{
		Name:    name + " package",
		Summary: "write the zip for Lambda, or for the registry",
		Usage:   []string{"[options] OUTPUT.zip"},
		Description: "Packs this program and the configuration directory's files, but for hidden ones. If the only\n" +
			"section has a registry type's schema, the zip is the registry's; otherwise it is a Lambda function's.",
		Example: name + " package -c ./handler function.zip",
	}, ".") // not /etc/cfn, which may hold credentials
	binary := c.String("binary", "", "pack the build in `FILE`, in place of this one")
	c.run = func(context.Context) error { return c.pack(*binary) }
	return c
}

func (c *command) pack(binaryPath string) error {
	if c.NArg() != 1 {
		return errors.New("give the path of the zip to write")
	}
	handlers, _, err := c.load()
	if err != nil {
		return err
	}
	return bundle.Write(c.Arg(0), c.dir, binaryPath, handlers)
}

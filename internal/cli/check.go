package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/check"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/version"
)

// checkFlags are the flags of --check and --print.
type checkFlags struct {
	lint   lint.Options
	format string
	print  bool
}

func (c *initCommand) defineCheckFlags() {
	c.Func("ignore", "leave the findings with this `CODE` out of a check; may be repeated", c.lint.AddIgnored)
	c.Func("format", "print a check as `text|json|sarif`", c.setFormat)
	c.BoolVar(&c.print, "print", false, "only print the Metadata and UserData that --template resolves to")
}

func (f *checkFlags) setFormat(format string) error {
	if !slices.Contains([]string{"text", "json", "sarif"}, format) {
		return errors.New("choose text, json or sarif")
	}
	f.format = format
	return nil
}

func (c *initCommand) validateCheckFlags() error {
	switch {
	case !c.check && (c.lint.Ignore != nil || c.format != ""):
		return errors.New("--ignore and --format need --check")
	case c.json && c.format != "" && c.format != "json":
		return errors.New("give --json or --format, not both")
	case c.print && (c.check || c.previews()):
		return errors.New("--print can't be combined with --check, --dry-run or --drift")
	case c.print && (c.options.Source.Template == "" || c.NArg() > 0):
		return errors.New("--print needs --template, with one file")
	}
	return nil
}

// HelperDefinitions returns a constructor of each helper's flags, by program name. A check uses them to parse the
// helpers' command lines in a script exactly as the helpers would.
func HelperDefinitions() map[string]func() *options.Program {
	definitions := map[string]func() *options.Program{}
	for _, helper := range helpers() {
		definitions["cfn-"+helper.name] = func() *options.Program { return helper.command().Program }
	}
	return definitions
}

// runCheck implements --check. With --template, every file named is a template.
func (c *initCommand) runCheck(ctx context.Context, s *session.Session) error {
	findings, err := c.findProblems(ctx, s)
	if err != nil {
		return err
	}
	if c.format == "sarif" {
		err := printJSON(newSARIFLog(c.Name, version.Number, lint.Codes(), findings))
		return cmp.Or(err, exitIf(!passes(findings, c.options.Strict)))
	}
	return printFindings(findings, c.json || c.format == "json", c.options.Strict)
}

func (c *initCommand) findProblems(ctx context.Context, s *session.Session) ([]initconfig.Diagnostic, error) {
	source := c.options.Source
	o := check.Options{Templates: source.Template != "", Parameters: source.Parameters}
	o.Options = lint.Options{
		Resource: source.Resource, ConfigSets: c.sets(), Ignore: c.lint.Ignore, Helpers: HelperDefinitions(),
	}
	if o.Templates {
		return check.Files(ctx, s, o, append([]string{source.Template}, c.Args()...))
	}
	if c.NArg() > 0 && c.aws.Stack == "" && source.Resource == "" {
		return check.Files(ctx, s, o, c.Args())
	}
	if err := c.checkSource(); err != nil {
		return nil, err
	}
	return check.Stack(ctx, s, o)
}

type finding struct {
	File     string              `json:"file,omitempty"`
	Line     int                 `json:"line,omitempty"`
	Column   int                 `json:"column,omitempty"`
	Severity initconfig.Severity `json:"severity"`
	Code     string              `json:"code"`
	Path     string              `json:"path,omitempty"`
	Message  string              `json:"message"`
}

func passes(findings []initconfig.Diagnostic, strict bool) bool {
	return !slices.ContainsFunc(findings, func(d initconfig.Diagnostic) bool {
		return d.Severity == initconfig.Error || strict && d.Severity == initconfig.Warning
	})
}

// printFindings prints a check's result, and returns its exit status.
func printFindings(findings []initconfig.Diagnostic, asJSON, strict bool) error {
	result := struct {
		OK       bool      `json:"ok"`
		Findings []finding `json:"findings"`
	}{passes(findings, strict), []finding{}}
	for _, d := range findings {
		if d.Pos.File == "" {
			d.Pos = document.Pos{}
		}
		found := finding{d.Pos.File, d.Pos.Line, d.Pos.Column, d.Severity, d.Code, d.Path, d.Message}
		result.Findings = append(result.Findings, found)
		if !asJSON {
			fmt.Println(display.Line(d.String()))
		}
	}
	if asJSON {
		if err := printJSON(result); err != nil {
			return err
		}
	}
	return exitIf(!result.OK)
}

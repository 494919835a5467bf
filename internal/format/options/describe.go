package options

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// flag is a flag as the help, the man page and the completions describe it.
type flag struct {
	long, short, value, text string
	optional                 bool
}

func (p *Program) flags() []flag {
	p.addStandardFlags()
	var flags []flag
	p.VisitAll(func(f *pflag.Flag) {
		value, text := pflag.UnquoteUsage(f)
		if variable := p.variables[f.Name]; variable != "" {
			text += " [$" + variable + "]"
		}
		flags = append(flags, flag{f.Name, f.Shorthand, value, text, value != "" && f.NoOptDefVal != ""})
	})
	return flags
}

func (f flag) synopsis() string {
	s := "--" + f.long
	if f.short != "" {
		s = "-" + f.short + ", " + s
	}
	if f.optional {
		return s + "[=" + f.value + "]"
	}
	return strings.TrimSpace(s + " " + f.value)
}

// Help returns the text of --help.
func (p *Program) Help() string {
	const indent, width = 32, 100
	var b strings.Builder
	for i, usage := range p.Usage {
		fmt.Fprintf(&b, "%s %s %s\n", [...]string{"Usage:", "      "}[min(i, 1)], p.Name, usage)
	}
	fmt.Fprintf(&b, "\n%s\n", p.Description)
	entry := func(term, text string) {
		line := fmt.Sprintf("  %-*s", indent-3, term)
		for word := range strings.FieldsSeq(text) {
			if len(line)+1+len(word) > width {
				b.WriteString(line + "\n")
				line = strings.Repeat(" ", indent-1)
			}
			line += " " + word
		}
		b.WriteString(line + "\n")
	}
	if len(p.Commands) > 0 {
		b.WriteString("\nCommands:\n")
	}
	for _, c := range p.Commands {
		entry(c.Name, c.Summary)
	}
	b.WriteString("\nOptions:\n")
	for _, f := range p.flags() {
		if f.short == "" {
			entry("    "+f.synopsis(), f.text)
		} else {
			entry(f.synopsis(), f.text)
		}
	}
	fmt.Fprintf(&b, "\nExample:\n  %s\n", strings.ReplaceAll(p.Example, "\n", "\n  "))
	return b.String()
}

// ManPage returns the program's page in section 1.
func (p *Program) ManPage(version string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n\n", "\n.PP\n", "\n.", "\n\\&.").Replace
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"cfn-bootstrap %s\" \"User Commands\"\n.nh\n.ad l\n",
		strings.ToUpper(p.Name), version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", escape(p.Name), escape(p.Summary))
	for _, usage := range p.Usage {
		fmt.Fprintf(&b, ".B %s\n%s\n.br\n", escape(p.Name), escape(usage))
	}
	fmt.Fprintf(&b, ".SH DESCRIPTION\n%s\n", escape(p.Description))
	if len(p.Commands) > 0 {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, c := range p.Commands {
		fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s\n", escape(c.Name), escape(c.Summary))
	}
	b.WriteString(".SH OPTIONS\n")
	for _, f := range p.flags() {
		fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s\n", escape(f.synopsis()), escape(f.text))
	}
	fmt.Fprintf(&b, ".SH EXAMPLE\n.nf\n%s\n.fi\n", escape(p.Example))
	return b.String()
}

// BashCompletion returns a completion for bash.
func (p *Program) BashCompletion() string {
	var words []string
	for _, c := range p.Commands {
		words = append(words, c.Name)
	}
	for _, f := range p.flags() {
		words = append(words, "--"+f.long)
	}
	return fmt.Sprintf("complete -o default -W '%s' %s\n", strings.Join(words, " "), p.Name)
}

// ZshCompletion returns a completion for zsh.
func (p *Program) ZshCompletion() string {
	escape := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`, "$", `\$`).Replace
	var b strings.Builder
	fmt.Fprintf(&b, "#compdef %s\n_arguments", p.Name)
	for _, f := range p.flags() {
		switch {
		case f.optional:
			fmt.Fprintf(&b, " \\\n  '--%s=-[%s]::%s:'", f.long, escape(f.text), escape(f.value))
		case f.value != "":
			fmt.Fprintf(&b, " \\\n  '*--%s=[%s]:%s:_files'", f.long, escape(f.text), escape(f.value))
		default:
			fmt.Fprintf(&b, " \\\n  '--%s[%s]'", f.long, escape(f.text))
		}
	}
	if len(p.Commands) > 0 {
		b.WriteString(" \\\n  '1:command:(")
		for _, c := range p.Commands {
			b.WriteString(" " + c.Name)
		}
		b.WriteString(" )'")
	}
	return b.String() + " \\\n  '*:file:_files'\n"
}

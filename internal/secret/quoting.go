package secret

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shellForms returns text as shells quote it, without the quotes around it.
func shellForms(text string) []string {
	return []string{
		strings.ReplaceAll(text, "'", `'\''`),  // by bash's set -x
		strings.ReplaceAll(text, "'", `'"'"'`), // by Python's shlex
		dashQuoted(text),
		backslashed(text, "\"$\\`"), // by bash's export and declare
		bashWord(text),
		ansiQuoted(text, true),
		ansiQuoted(text, false),
	}
}

// dashQuoted is as dash's set and export print text. They don't open a quote again at its end.
func dashQuoted(text string) string {
	return strings.TrimSuffix(regexp.MustCompile(`'+`).ReplaceAllString(text, `'"$0"'`), "'")
}

// bashWord is as bash's printf %q prints text that has no control characters.
func bashWord(text string) string {
	return strings.NewReplacer(":~", `:\~`, "=~", `=\~`).Replace(backslashed(text, " !\"$&'()*,;<>?[\\]^`{|}"))
}

func backslashed(text, special string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(special, b) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(b)
	}
	return escaped.String()
}

// ansiQuoted is the inside of bash's $'...'. Without a UTF-8 locale, as at boot, only ASCII is printable.
func ansiQuoted(text string, onlyASCII bool) string {
	const named, names = "\a\b\x1b\f\n\r\t\v\\'", `abEfnrtv\'`
	var escaped strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune(named, r); {
		case i >= 0:
			escaped.WriteString(`\` + names[i:i+1])
		case unicode.IsControl(r), onlyASCII && r >= utf8.RuneSelf:
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&escaped, `\%03o`, b)
			}
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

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

// dashQuoted quotes text as dash's set and export do. They don't reopen the quote after a final apostrophe.
func dashQuoted(text string) string {
	return strings.TrimSuffix(regexp.MustCompile(`'+`).ReplaceAllString(text, `'"$0"'`), "'")
}

// bashWord quotes text as bash's printf %q does, if text has no control characters.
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

// ansiQuoted escapes text as bash does inside $'...'. With onlyASCII, it also escapes non-ASCII characters, as bash
// does without a UTF-8 locale, such as at boot.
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

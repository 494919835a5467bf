package secret

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

// minLength is the length of the shortest text that is masked wherever it occurs. Masking every "1" would make a log
// unreadable.
const minLength = 4

// formsOf returns the ways in which programs commonly print a value, or a part of it.
func formsOf(value string) []string {
	forms := slices.Concat([]string{value}, shellForms(value), encodedForms(value))
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		forms = append(append(forms, line), shellForms(line)...)
	}
	if root, err := document.ParseJSON("", []byte(value)); err == nil {
		for member := range pyvalue.Strings(root) {
			forms = append(forms, formsOf(member.Text)...)
		}
	}
	return forms
}

// encodedForms returns text as it is in JSON, in a URL and in base64.
func encodedForms(text string) []string {
	byGo, _ := json.Marshal(text) // marshalling a string can't fail
	unescapeHTML := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	byPython := inPythonJSON(text)
	forms := append(urlForms(text),
		byPython,
		strings.ReplaceAll(byPython, "/", `\/`), // by PHP
		unquoted(string(byGo)),
		unquoted(unescapeHTML.Replace(string(byGo))), // by jq
	)
	if len(text) < minLength {
		return forms
	}
	return append(forms, base64Forms(text)...)
}

// urlForms returns the URL encodings of text. Encoders differ in which characters they escape, and in the case of
// hexadecimal digits.
func urlForms(text string) []string {
	return []string{
		percentEncode(text, "~", "+", upperHex),
		percentEncode(text, "~", "%20", upperHex),
		percentEncode(text, "~", "+", lowerHex),        // by curl --get
		percentEncode(text, "~/", "%20", upperHex),     // by Python's quote
		percentEncode(text, "~!*'()", "%20", upperHex), // by JavaScript's encodeURIComponent, and jq
		percentEncode(text, "*", "+", upperHex),        // by Java, and as a browser sends a form
		percentEncode(text, "", "+", upperHex),         // by PHP
	}
}

const upperHex, lowerHex = "0123456789ABCDEF", "0123456789abcdef"

// percentEncode escapes all but letters, digits, "-_." and the characters in kept.
func percentEncode(text, kept, space, hexDigits string) string {
	kept += "-_."
	encoded := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		switch {
		case isAlphanumeric(b), strings.IndexByte(kept, b) >= 0:
			encoded = append(encoded, b)
		case b == ' ':
			encoded = append(encoded, space...)
		default:
			encoded = append(encoded, '%', hexDigits[b>>4], hexDigits[b&0xf])
		}
	}
	return string(encoded)
}

// inPythonJSON escapes text as it appears inside a JSON string in a file that cfn-init writes.
func inPythonJSON(text string) string {
	return unquoted(pyvalue.JSON(&document.Node{Kind: document.String, Text: text}))
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// base64Forms returns the pieces of base64 that give text away. Inside longer data, such as user:password, text can
// start at any of three alignments. For each, the form is the characters that depend on text alone. The first form is
// also returned in lines, as base64(1) wraps it.
func base64Forms(text string) []string {
	const lineLength = 76
	var forms []string
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte("  "[:offset] + text))
		forms = append(forms, encoded[(offset*8+5)/6:(offset+len(text))*8/6])
	}
	for rest := forms[0]; rest != ""; rest = rest[min(len(rest), lineLength):] {
		forms = append(forms, rest[:min(len(rest), lineLength)])
	}
	return forms
}

package pyvalue

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Truthy is Python's bool(n). It returns false if n is absent, null, false, zero or empty.
func Truthy(n *document.Node) bool {
	switch {
	case n.Is(document.Bool):
		return n.Text == "true"
	case n.Is(document.Number):
		return strings.Trim(number(n.Text), "-0.") != ""
	}
	return n != nil && (n.Text != "" || len(n.Items) > 0 || len(n.Fields) > 0)
}

// Equal reports whether a and b are the same data, whatever the order of their keys.
func Equal(a, b *document.Node) bool {
	if a == nil || b == nil || a.Kind != b.Kind || len(a.Fields) != len(b.Fields) {
		return a == b
	}
	if a.Kind == document.Number {
		return strings.TrimSuffix(number(a.Text), ".0") == strings.TrimSuffix(number(b.Text), ".0")
	}
	values := make(map[string]*document.Node, len(b.Fields))
	for _, f := range b.Fields {
		values[f.Key] = f.Value
	}
	for _, f := range a.Fields {
		if !Equal(f.Value, values[f.Key]) {
			return false
		}
	}
	return a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, Equal)
}

// Lookup returns the value at a dotted path of keys, or nil if there is none. `\.` in the path is a literal dot.
func Lookup(n *document.Node, path string) *document.Node {
	if path == "" {
		return n
	}
	key := ""
	for part := range strings.SplitSeq(path, ".") {
		if start, escaped := strings.CutSuffix(part, `\`); escaped {
			key += start + "."
			continue
		}
		n = n.Get(key + part)
		key = ""
	}
	if key != "" { // the path ends in a backslash, which escapes nothing
		return n.Get(strings.TrimSuffix(key, ".") + `\`)
	}
	return n
}

// Str formats n as Python's str(n) does. n must not be nil.
func Str(n *document.Node) string {
	if n.Is(document.String) {
		return n.Text
	}
	return repr(n)
}

func repr(n *document.Node) string {
	var parts []string
	switch n.Kind {
	case document.Bool:
		if n.Text == "true" {
			return "True"
		}
		return "False"
	case document.Number:
		return strings.NewReplacer("Infinity", "inf", "NaN", "nan").Replace(number(n.Text))
	case document.String:
		return quote(n.Text)
	case document.List:
		for _, item := range n.Items {
			parts = append(parts, repr(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case document.Object:
		for _, f := range n.Fields {
			parts = append(parts, quote(f.Key)+": "+repr(f.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return "None"
	}
}

func quote(s string) string {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	var b strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\n\r\t", r); {
		case i >= 0:
			b.WriteString(`\` + "nrt"[i:i+1])
		case r == mark || r == '\\':
			b.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return string(mark) + b.String() + string(mark)
}

// number formats the text of a JSON or YAML number as Python would print it after parsing it.
func number(text string) string {
	if text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == "" {
		return text
	}
	if i, ok := new(big.Int).SetString(text, 0); ok {
		return i.String()
	}
	plain := strings.NewReplacer("_", "", ".inf", "inf", ".nan", "nan").Replace(strings.ToLower(text))
	f, err := strconv.ParseFloat(plain, 64)
	switch size := math.Abs(f); {
	case errors.Is(err, strconv.ErrSyntax), math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}

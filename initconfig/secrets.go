package initconfig

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

const (
	codeMisplacedSecret = "misplaced-secret"
	misplacedSecret     = "a secret can't be used here, but only in a file's content and context, " +
		"a command's env, and Authentication's credentials"
)

// secretText is like [value.anyText], for a setting that may contain secret references.
func (v value) secretText() Value[string] {
	v.checkReferences()
	return v.scalar()
}

// credential is like [value.secretText], but treats an empty value as absent.
func (v value) credential() Value[string] {
	if v.IsScalar() && secretref.In(v.Text) {
		return v.secretText()
	}
	return v.text()
}

// checkReferences reports malformed secret references in or below v, and any reference in a key.
func (v value) checkReferences() {
	if !mentionsSecret(v.Node) {
		return
	}
	for _, item := range v.Items {
		inner := v
		inner.Node = item
		inner.checkReferences()
	}
	for _, f := range v.Fields {
		child := v.child(f)
		child.refuseSecretInKey()
		child.checkReferences()
	}
	line := 1
	for piece, isReference := range secretref.Split(v.Text) {
		if isReference {
			v.checkReference(piece, line)
		}
		line += strings.Count(piece, "\n")
	}
}

// mentionsSecret reports whether there is a secret reference in or below n. It lets checkReferences skip most values
// without building their paths.
func mentionsSecret(n *document.Node) bool {
	inField := func(f document.Field) bool { return secretref.In(f.Key) || mentionsSecret(f.Value) }
	return n != nil &&
		(secretref.In(n.Text) || slices.ContainsFunc(n.Items, mentionsSecret) || slices.ContainsFunc(n.Fields, inField))
}

func (v value) checkReference(reference string, line int) {
	isPlaceholder := func(r rune) bool { return unicode.Is(unicode.Co, r) }
	_, err := secretref.Parse(reference)
	if err == nil || v.unknown() && strings.ContainsFunc(reference, isPlaceholder) {
		return
	}
	which := "a reference to a secret"
	if strings.Contains(v.Text, "\n") {
		which = fmt.Sprintf("the reference to a secret on line %d", line)
	}
	v.report(Error, "bad-reference", v.Pos, "%s is not valid: %v", which, err)
}

func (v value) refuseSecretInKey() {
	if secretref.In(v.entry.Name) {
		v.report(Error, codeMisplacedSecret, v.entry.Pos, "a secret can't be used in a key")
	}
}

// refuseSecrets records an error with the given message, and returns true, if there is a secret reference in or below
// v.
func (v value) refuseSecrets(message string) bool {
	found := len(referencesIn(v.Node)) > 0
	if found {
		v.report(Error, codeMisplacedSecret, v.Pos, "%s", message)
	}
	return found
}

func referencesIn(n *document.Node) []string {
	var references []string
	for text := range pyvalue.Strings(n) {
		references = append(references, secretref.Find(text.Text)...)
	}
	return references
}

// findSecrets validates the file's secret references, and sets Data and HasSecrets. Call it after parsing the content.
func (f *File) findSecrets(v value) {
	content := v.get("content")
	isText := content.Is(document.String)
	if f.Link || isText && !f.Source.Set && isBase64(v.get("encoding")) {
		return
	}
	if !isText && !f.Source.Set {
		f.Data = content.Node
	}
	content.checkReferences()
	v.get("context").checkReferences()
	f.HasSecrets = len(f.references()) > 0
}

// Secrets returns the secret references, as written, that are needed to produce the file's content. It returns nil if
// there are none. A reference that occurs twice is listed twice.
func (f File) Secrets() []string {
	if !f.HasSecrets {
		return nil
	}
	return f.references()
}

func (f File) references() []string {
	switch {
	case f.Source.Set:
		return referencesIn(f.Context)
	case f.Data != nil:
		return referencesIn(f.Data)
	}
	return secretref.Find(f.Content.V)
}

func isBase64(encoding value) bool { return encoding.IsScalar() && encoding.Text == "base64" }

package metadata

import (
	"errors"
	"regexp"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/aws/presigned"
)

// Gate is the wait condition that a resource's Metadata names, for --gate to signal. The zero Gate means no gate.
type Gate struct {
	// Handle is the URL of its wait handle, and Resource its logical id. One of them is set.
	Handle, Resource string
	// Digest identifies the gate. Unlike Handle, it can't be used to send a signal, so it is safe to store.
	Digest string
}

// GateOf returns the gate in the Metadata's cfn-bootstrap.gate, or the zero Gate if there is none. If the value is
// malformed, it returns an error and a Gate with only Digest set.
func GateOf(root *document.Node) (Gate, error) {
	node := root.Get("cfn-bootstrap").Get("gate")
	if !pyvalue.Truthy(node) {
		return Gate{}, nil
	}
	gate := Gate{Digest: digest(appendCanonical(nil, node))}
	text := strings.TrimSpace(node.Text)
	handle, err := presigned.ParseHandle(text)
	switch {
	case err == nil:
		gate.Handle = handle
	case regexp.MustCompile(`^[A-Za-z0-9]{1,255}$`).MatchString(text):
		gate.Resource = text
	default:
		return gate, errors.New("the Metadata's cfn-bootstrap.gate must be a wait handle's URL, " +
			"or a wait condition's logical id")
	}
	return gate, nil
}

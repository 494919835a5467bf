package metadata

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// RevisionOf returns the revision that a run of the configSets would apply.
func RevisionOf(root *document.Node, sets []string) revision.Revision {
	return RevisionOn(platform.Target, root, sets)
}

// RevisionOn is [RevisionOf] for a host with the given operating system. The system matters because it decides what
// counts as an error in the Metadata.
func RevisionOn(target initconfig.Target, root *document.Node, sets []string) revision.Revision {
	in := initconfig.ParseFor(target, root)
	if in == nil {
		return revisionOf(root, nil, nil)
	}
	configs, problems := in.Select(sets...)
	return revisionOf(root, configs, problems)
}

// revisionOf digests the selected configs, in their order, and the credentials for their downloads. If the Init block
// has errors, it digests the whole block, because any change to the block may be the fix.
//
// Hosts compare these digests with stored ones and with each other's, so a change here makes every fleet run again.
func revisionOf(root *document.Node, configs []*initconfig.Config, problems []initconfig.Diagnostic) revision.Revision {
	block := root.Get(initconfig.InitKey)
	text := appendCanonical(nil, root.Get(initconfig.AuthenticationKey))
	if initconfig.HasErrors(problems) {
		return revision.Revision{ID: digest(appendCanonical(text, block))}
	}
	digests := map[string]string{}
	for _, c := range configs {
		if digests[c.Name] == "" {
			digests[c.Name] = digest(appendCanonical(nil, block.Get(c.Name)))
		}
		text = appendText(appendText(text, c.Name), digests[c.Name])
	}
	return revision.Revision{ID: digest(text), Configs: digests}
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// appendCanonical appends an encoding of n that doesn't depend on the order of its keys. Numbers and booleans are
// encoded as strings, because CloudFormation serves them as strings.
func appendCanonical(b []byte, n *document.Node) []byte {
	switch {
	case n == nil || n.Kind == document.Null:
		return append(b, '0')
	case n.Kind == document.List:
		b = append(b, '[')
		for _, item := range n.Items {
			b = appendCanonical(b, item)
		}
		return append(b, ']')
	case n.Kind == document.Object:
		b = append(b, '{')
		byKey := func(x, y document.Field) int { return cmp.Compare(x.Key, y.Key) }
		fields := slices.Clone(n.Fields)
		slices.SortFunc(fields, byKey) // keys are unique, so the sort need not be stable
		for _, f := range fields {
			b = appendCanonical(appendText(b, f.Key), f.Value)
		}
		return append(b, '}')
	}
	return appendText(b, n.Text)
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(append(b, '"'), uint64(len(text))), text...)
}

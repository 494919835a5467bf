// Package userdata splits an instance's UserData into its parts, as cloud-init does.
package userdata

import (
	"encoding/base64"
	"strings"
)

// Kind says what cloud-init does with a part.
type Kind uint8

// The kinds of part.
const (
	// Ignored is text that is not marked as any other kind, or a MIME message in which no part can be found.
	Ignored Kind = iota
	// Script is run as a program, and so needs its #! line. Boothook is run early, and by sh if it has none.
	Script
	Boothook
	CloudConfig
	// Other is a part whose effect its text doesn't show: an #include, a Jinja template, or compressed data.
	Other
)

// Part is one MIME part, or the whole of UserData if that isn't MIME.
type Part struct {
	Kind Kind
	Text string
	// Offset is the byte offset of Text in the UserData, or -1 if the part was base64-encoded there.
	Offset int
}

func (p Part) slice(start, end int) Part {
	if p.Offset < 0 {
		return Part{Text: p.Text[start:end], Offset: -1}
	}
	return Part{Text: p.Text[start:end], Offset: p.Offset + start}
}

const (
	headerReach = 4096 // how far cloud-init looks for MIME-Version
	maxNesting  = 10
)

// Split returns the parts of userData, in order. There is always at least one.
func Split(userData string) []Part {
	whole := Part{Text: userData}
	if strings.Contains(strings.ToLower(userData[:min(len(userData), headerReach)]), "mime-version:") {
		return split(whole, 0)
	}
	return []Part{classify("text/plain", whole)}
}

func split(message Part, depth int) []Part {
	header, body := cutHeader(message)
	if strings.HasPrefix(header.mediaType(), "multipart/") && depth < maxNesting {
		var parts []Part
		for _, inner := range cutParts(body, header.boundary()) {
			parts = append(parts, split(inner, depth+1)...)
		}
		if parts == nil || header.boundary() == "" {
			return []Part{{Ignored, message.Text, message.Offset}}
		}
		return parts
	}
	if strings.EqualFold(strings.TrimSpace(header["content-transfer-encoding"]), "base64") {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body.Text), ""))
		if err != nil {
			return []Part{{Other, body.Text, body.Offset}}
		}
		body = Part{Text: string(data), Offset: -1}
	}
	return []Part{classify(header.mediaType(), body)}
}

// classify returns p with its Kind set. The media type decides, except for plain text and shell scripts, where the
// first line takes precedence.
func classify(mediaType string, p Part) Part {
	start := strings.ToLower(strings.TrimSpace(p.Text))
	startsWith := func(mark string) bool {
		byContent := mediaType == "text/plain" || mediaType == "text/x-shellscript"
		return byContent && strings.HasPrefix(start, mark)
	}
	switch {
	case startsWith("#cloud-config-"), startsWith("#include"), startsWith("#part-handler"),
		startsWith("#upstart-job"), startsWith("## template:"), startsWith("\x1f"):
		p.Kind = Other
	case startsWith("#cloud-config"), mediaType == "text/cloud-config":
		p.Kind = CloudConfig
	case startsWith("#cloud-boothook"), mediaType == "text/cloud-boothook":
		p.Kind = Boothook
	case startsWith("#!"), strings.HasPrefix(mediaType, "text/x-shellscript"):
		p.Kind = Script
	case mediaType != "text/plain":
		p.Kind = Other
	}
	return p
}

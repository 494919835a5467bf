package userdata

import (
	"regexp"
	"strings"
)

// cloud-init reads MIME with Python's email parser, which accepts much that Go's rejects. This file follows Python.

// headerLine matches a line that starts a header, or continues one.
var headerLine = regexp.MustCompile(`^(From |[!-9;-~]*:|[\t ])`)

// header holds the first value of each field, by its name in lower case.
type header map[string]string

// cutHeader splits a message into header and body. The header ends at a blank line, or at the first line that can't be
// part of a header.
func cutHeader(message Part) (header, Part) {
	fields := header{}
	var current string
	end := 0
	for line := range strings.Lines(message.Text) {
		if !headerLine.MatchString(line) {
			if strings.TrimRight(line, "\r\n") == "" {
				end += len(line)
			}
			break
		}
		end += len(line)
		value := line
		if line[0] != ' ' && line[0] != '\t' {
			current, value, _ = strings.Cut(line, ":")
			current = strings.ToLower(current)
			if _, repeated := fields[current]; repeated {
				current = ""
			}
		}
		fields[current] += value
	}
	return fields, message.slice(end, len(message.Text))
}

func (h header) mediaType() string {
	mediaType, _, _ := strings.Cut(h["content-type"], ";")
	if strings.Count(mediaType, "/") != 1 {
		return "text/plain"
	}
	return strings.ToLower(strings.TrimSpace(mediaType))
}

var boundaryParameter = regexp.MustCompile(`(?i);\s*boundary\s*=\s*(?:"([^"]*)"|([^;]*))`)

func (h header) boundary() string {
	match := boundaryParameter.FindStringSubmatch(h["content-type"])
	if match == nil {
		return ""
	}
	return strings.TrimRight(match[1]+match[2], " \t\r\n")
}

// cutParts returns the messages between the boundaries of a body. The last one needs no closing boundary.
func cutParts(body Part, boundary string) []Part {
	var parts []Part
	start, next := -1, 0
	endPart := func(end int) {
		if start >= 0 && end > start { // the line end before a boundary belongs to the boundary
			text := strings.TrimSuffix(strings.TrimSuffix(body.Text[start:end], "\n"), "\r")
			parts = append(parts, body.slice(start, start+len(text)))
		}
	}
	for line := range strings.Lines(body.Text) {
		mark := strings.TrimRight(line, " \t\r\n")
		closes := mark == "--"+boundary+"--"
		switch {
		case mark == "--"+boundary, closes && next == start: // consecutive boundaries count as one
			endPart(next)
			start = next + len(line)
		case closes:
			endPart(next)
			return parts
		}
		next += len(line)
	}
	endPart(next)
	return parts
}

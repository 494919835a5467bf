package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func parseYAML(file string, text []byte) (*Node, error) {
	// Add a final newline, so that a block scalar on the last line is the same whether or not the editor wrote one.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	if offset, past := pastLimit(text, maxNodes); past {
		return nil, tooManyNodes(newCursor(file, text).at(offset))
	}
	r := yamlReader{file: file, text: text}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *Node
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, r.syntaxError(err)
		}
		n, err := r.value(&doc, 1)
		switch {
		case err != nil:
			return nil, err
		case n.Kind == Null:
		case root != nil:
			return nil, &Error{n.Pos, "a second YAML document starts here; only one is allowed"}
		default:
			root = n
		}
	}
	if root == nil {
		return nil, &Error{Pos{file, 1, 1}, "the document is empty"}
	}
	return root, nil
}

func tooManyNodes(pos Pos) error {
	return &Error{pos, "more than the limit of 100,000 nodes, with aliases expanded"}
}

type yamlReader struct {
	file  string
	text  []byte
	nodes int
}

func (r *yamlReader) pos(y *yaml.Node) Pos { return Pos{r.file, y.Line, y.Column} }

func (r *yamlReader) syntaxError(err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{Pos{File: r.file}, "invalid YAML: " + err.Error()}
	}
	pos := Pos{r.file, load.Mark.Line, max(load.Mark.Column, 1)}
	if pos.Line == 0 {
		pos = newCursor(r.file, r.text).at(min(load.Mark.Index, len(r.text)))
	}
	message := load.Message
	switch {
	case strings.Contains(message, "max depth"):
		return tooDeep(pos)
	case strings.HasPrefix(strings.TrimLeft(r.line(pos.Line), " "), "\t"):
		message = "this line is indented with a tab; YAML allows only spaces"
	case strings.HasPrefix(r.line(pos.Line), "```"):
		message = "remove this Markdown fence"
	case strings.Contains(message, "unknown anchor"):
		// The library would quote the text, which may be a password that starts with a star.
		message = "an alias that no anchor defines; quote text that starts with *"
	case load.ContextMsg != "" && load.ContextMark.Line != pos.Line:
		message += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, load.ContextMark.Line)
	}
	// Text copied from a web page often has no-break spaces, and the error often shows only on the next line.
	for _, number := range []int{pos.Line, load.ContextMark.Line, pos.Line - 1} {
		if strings.Contains(r.line(number), "\u00a0") {
			message += fmt.Sprintf("; line %d has a no-break space (U+00A0), which YAML doesn't take for a space",
				number)
			break
		}
	}
	return &Error{pos, "invalid YAML: " + message}
}

func (r *yamlReader) line(number int) string {
	for line := range bytes.Lines(r.text) {
		number--
		if number == 0 {
			return string(line)
		}
	}
	return ""
}

func (r *yamlReader) value(y *yaml.Node, depth int) (*Node, error) {
	switch {
	case y.Kind == yaml.AliasNode:
		return r.value(y.Alias, depth)
	case y.Kind == yaml.DocumentNode && len(y.Content) == 1:
		return r.value(y.Content[0], depth)
	}
	n := &Node{Pos: r.pos(y)}
	r.nodes++
	if r.nodes > maxNodes {
		return nil, tooManyNodes(n.Pos)
	}
	if strings.HasPrefix(y.Tag, "!") && !strings.HasPrefix(y.Tag, "!!") && y.Tag != "!" {
		n.Tag = y.Tag
	}
	switch {
	case y.Kind == yaml.ScalarNode:
		scalar(n, y)
	case depth > maxDepth:
		return nil, tooDeep(n.Pos)
	case y.Kind == yaml.MappingNode:
		return n, r.mapping(n, y, depth)
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, child := range y.Content {
			item, err := r.value(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	}
	return n, nil
}

func scalar(n *Node, y *yaml.Node) {
	n.Kind = String
	n.Text = y.Value
	n.Bare = y.Style == 0
	switch y.ShortTag() {
	case "!!null":
		n.Kind = Null
		n.Text = ""
	case "!!bool":
		n.Kind = Bool
		n.Text = strings.ToLower(y.Value)
	case "!!int", "!!float":
		n.Kind = Number
	}
}

func (r *yamlReader) mapping(n *Node, y *yaml.Node, depth int) error {
	n.Kind = Object
	var merged []Field
	for pair := range slices.Chunk(y.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return &Error{r.pos(pair[0]), "a key must be text; quote a value that starts with {{"}
		}
		value, err := r.value(pair[1], depth+1)
		if err != nil {
			return err
		}
		if key.ShortTag() != "!!merge" {
			n.Fields = append(n.Fields, Field{key.Value, r.pos(pair[0]), value})
			continue
		}
		sources := value.Items
		if value.Kind != List {
			sources = []*Node{value}
		}
		for _, source := range slices.Backward(sources) { // the first source wins
			if source.Kind != Object {
				return &Error{source.Pos, "<< merges only objects"}
			}
			merged = append(merged, source.Fields...)
		}
	}
	n.Fields = lastWins(append(merged, n.Fields...))
	return nil
}

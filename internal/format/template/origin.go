package template

import "example.com/cfn-bootstrap/initconfig/document"

// piece is part of a computed text: the bytes from start to end of another text.
type piece struct {
	from       *document.Node
	start, end int
	// variable is the position of the ${Name} that the piece replaces, if the value is not written anywhere in the
	// template. Otherwise it is nil.
	variable *piece
}

func whole(n *document.Node) piece { return part(n, 0, len(n.Text)) }

func part(n *document.Node, start, end int) piece { return piece{from: n, start: start, end: end} }

// textID identifies a computed text, and any copy of it.
type textID struct {
	pos  document.Pos
	text string
}

func idOf(n *document.Node) textID { return textID{n.Pos, n.Text} }

// Origin follows a byte of a computed text back to the scalar that it was written in, and returns its offset there.
func (s *Scenario) Origin(n *document.Node, offset int) (*document.Node, int) {
	for range maxDepth {
		from, at := source(s.pieces, n, offset)
		if idOf(from) == idOf(n) { // as it also is for a short-form Fn::Sub without variables
			break
		}
		n, offset = from, at
	}
	return source(s.looped, n, offset)
}

// source follows a byte of a computed text back by one step, to the text that it was copied from.
func source(pieces map[textID][]piece, n *document.Node, offset int) (*document.Node, int) {
	rest := offset
	for _, p := range pieces[idOf(n)] {
		if rest < p.end-p.start && p.variable != nil {
			return p.variable.from, p.variable.start
		} else if rest < p.end-p.start {
			return p.from, p.start + rest
		}
		rest -= p.end - p.start
	}
	return n, offset
}

package secret

import "io"

// Writer masks secrets in a stream, as [Redactor.Output] does in a string. It buffers only bytes that could be the
// start of a value.
type Writer struct {
	out      io.Writer
	patterns patterns

	held []byte
	// hidden is how many bytes at the start of held are the rest of a value that began earlier. Values may overlap.
	hidden int
	// These are true if the last byte processed was masked, and if it was a letter or digit.
	afterHidden, afterWord bool
	batch                  []byte
}

// Writer returns a writer that masks the values added so far, and writes the result to out. The caller must close it.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{out: out, patterns: r.snapshot()} }

func (w *Writer) Write(p []byte) (int, error) {
	if w.patterns.empty() {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	return len(p), w.pass(false)
}

// Close writes any buffered bytes. It does not close the underlying writer.
func (w *Writer) Close() error { return w.pass(true) }

// pass masks and writes the held bytes, up to the first match that more data could extend or invalidate. If ended is
// true, no more data will follow, so it writes them all.
func (w *Writer) pass(ended bool) error {
	w.batch = w.batch[:0]
	rest := w.held
	for len(rest) > 0 {
		n := w.patterns.skip(rest)
		if n == 0 {
			length, open := w.patterns.match(rest, w.afterWord)
			if open && !ended {
				break
			}
			w.hidden, n = max(w.hidden, length), 1
		}
		w.settle(rest[:n])
		rest = rest[n:]
	}
	w.held = append(w.held[:0], rest...)
	if len(w.batch) == 0 {
		return nil
	}
	_, err := w.out.Write(w.batch)
	return err
}

// settle appends next to the batch, replacing each stretch of hidden bytes with one mask.
func (w *Writer) settle(next []byte) {
	hidden := min(w.hidden, len(next))
	if hidden > 0 && !w.afterHidden {
		w.batch = append(w.batch, Mask...)
	}
	w.batch = append(w.batch, next[hidden:]...)
	w.hidden -= hidden
	w.afterHidden = hidden == len(next)
	w.afterWord = isAlphanumeric(next[len(next)-1])
}

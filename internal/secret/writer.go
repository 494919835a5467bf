package secret

import "io"

// Writer is [Redactor.Output] for a stream. It holds back only what may turn out to be the start of a value.
type Writer struct {
	out      io.Writer
	patterns patterns

	held []byte
	// hidden is how many bytes at the start of held are the rest of a value that began earlier. Values may overlap.
	hidden int
	// These are about the last byte that was passed on.
	afterHidden, afterWord bool
	batch                  []byte
}

// Writer returns a writer that masks the values known now. It must be closed.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{out: out, patterns: r.snapshot()} }

func (w *Writer) Write(p []byte) (int, error) {
	if w.patterns.empty() {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	return len(p), w.pass(false)
}

// Close passes on what was held back.
func (w *Writer) Close() error { return w.pass(true) }

// pass goes once through what is held, and writes it up to the first match that more data could lengthen or spoil.
// ended tells that nothing more will follow.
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

// settle adds the next bytes to the batch, with one mask for each run of hidden ones.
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

package secret

// Error returns an error whose message is err's with secrets masked. The result wraps err, and is nil if err is nil.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	if message := r.Message(err.Error()); message != err.Error() {
		return maskedError{message, err}
	}
	return err
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }

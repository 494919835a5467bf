package fakeaws

import (
	"net/http"
	"time"
)

// throttled is a reply that is written no faster than a rate.
type throttled struct {
	http.ResponseWriter
	bytesPerSecond int
	// due is when what has been written so far may have gone.
	due time.Time
}

func (t *throttled) Write(p []byte) (int, error) {
	t.due = t.due.Add(time.Duration(len(p)) * time.Second / time.Duration(t.bytesPerSecond))
	time.Sleep(time.Until(t.due))
	return t.ResponseWriter.Write(p)
}

// Unwrap is for [http.ResponseController].
func (t *throttled) Unwrap() http.ResponseWriter { return t.ResponseWriter }

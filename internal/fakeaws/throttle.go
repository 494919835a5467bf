package fakeaws

import (
	"net/http"
	"time"
)

// throttled is a ResponseWriter that writes no faster than bytesPerSecond.
type throttled struct {
	http.ResponseWriter
	bytesPerSecond int
	// due is the earliest time at which the bytes so far may have been sent.
	due time.Time
}

func (t *throttled) Write(p []byte) (int, error) {
	t.due = t.due.Add(time.Duration(len(p)) * time.Second / time.Duration(t.bytesPerSecond))
	time.Sleep(time.Until(t.due))
	return t.ResponseWriter.Write(p)
}

// Unwrap is for [http.ResponseController].
func (t *throttled) Unwrap() http.ResponseWriter { return t.ResponseWriter }

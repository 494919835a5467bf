package fakeaws

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

// Content is what a URL serves: Body or the file at Path, whole or in ranges, or a Redirect.
type Content struct {
	Body           []byte
	Path, Redirect string
	Header         http.Header
}

// Serve serves c at location, which is host/path or s3://bucket/key.
//
// Paths below /basic/ need basic authentication as user:password. Unless Config.Buckets is set, every bucket exists:
// "public" needs no signature, "forbidden" denies all access, "far" is in eu-west-1, "china" in cn-north-1, and the
// rest in us-east-1. S3 is also served at s3.override.test.
func (s *Server) Serve(location string, c Content) { s.locked(func() { s.content[location] = c }) }

// Stored returns the Body at each location that starts with prefix, including the objects that clients have uploaded.
func (s *Server) Stored(prefix string) map[string][]byte {
	found := map[string][]byte{}
	s.locked(func() {
		for location, c := range s.content {
			if strings.HasPrefix(location, prefix) {
				found[location] = c.Body
			}
		}
	})
	return found
}

func (s *Server) has(location string) (found bool) {
	s.locked(func() { _, found = s.content[location] })
	return found
}

func etagOf(body []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(body)) }

func (s *Server) send(w http.ResponseWriter, r *http.Request, location string) {
	if _, replied := s.playFault(w, r, path.Base(location)); replied {
		return
	}
	var c Content
	var found bool
	s.locked(func() { c, found = s.content[location] })
	if c.Path == "" {
		w.Header().Set("ETag", etagOf(c.Body))
	}
	for name, values := range c.Header {
		w.Header()[name] = values
	}
	switch {
	case !found:
		s.noteMissing(Missing{Object: location})
		refuseS3(w, http.StatusNotFound, "NoSuchKey")
	case c.Redirect != "":
		http.Redirect(w, r, c.Redirect, http.StatusFound)
	case c.Path != "":
		sendFile(w, r, c.Path)
	default:
		w.Header().Set("Content-Length", fmt.Sprint(len(c.Body)))
		http.ServeContent(w, r, "", lastModified(), bytes.NewReader(c.Body))
	}
}

// sendFile is [http.ServeFile] without its redirect for index.html.
func sendFile(w http.ResponseWriter, r *http.Request, path string) {
	f, err := os.Open(path)
	if err != nil {
		refuseS3(w, http.StatusNotFound, "NoSuchKey")
		return
	}
	defer f.Close()
	http.ServeContent(w, r, path, lastModified(), f)
}

// lastModified returns the fixed modification time of all content.
func lastModified() time.Time { return time.Unix(1_700_000_000, 0).UTC() }

func (s *Server) size(location string) int64 {
	var c Content
	s.locked(func() { c = s.content[location] })
	if info, err := os.Stat(c.Path); err == nil {
		return info.Size()
	}
	return int64(len(c.Body))
}

func (s *Server) serveWeb(w http.ResponseWriter, r *http.Request) {
	hasCredentials := r.Header.Get("Authorization") != ""
	s.record(&s.requests, "%s %s%s credentials=%v", r.Method, r.Host, r.URL.Path, hasCredentials)
	user, password, _ := r.BasicAuth()
	if strings.HasPrefix(r.URL.Path, "/basic/") && user+":"+password != "user:password" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.send(w, r, r.Host+r.URL.Path)
}

package fakeaws

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

const (
	// HandleHost is the host name in the URL of every wait handle.
	HandleHost   = "cloudformation-waitcondition-us-east-1.s3.amazonaws.com"
	handlePrefix = "/arn%3Aaws%3Acloudformation/demo%7C"
	// The two values of Expires that the stand-in signs: in the years 2100 and 2001.
	future, past = "4102444800", "1000000000"
)

// HandleURL returns a presigned URL that the stand-in accepts, for a wait handle or for a custom resource's response.
func HandleURL(name string) string { return handleURL(name, future) }

// ExpiredHandleURL is like [HandleURL], but the URL has expired.
func ExpiredHandleURL(name string) string { return handleURL(name, past) }

func handleURL(name, expires string) string {
	path := handlePrefix + name
	return "https://" + HandleHost + path + "?" + signedQuery(path, "", expires)
}

func signedQuery(path, contentType, expires string) string {
	signature := hex.EncodeToString(mac([]byte(SecretKey), path+contentType+expires))
	return "Expires=" + expires + "&Signature=" + signature[:20] + "%3D"
}

func (s *Server) serveHandle(w http.ResponseWriter, r *http.Request, body []byte) {
	s.record(&s.requests, "%s handle", r.Method)
	if _, replied := s.playFault(w, r, "handle"); replied {
		return
	}
	path, query, _ := strings.Cut(r.RequestURI, "?")
	expires := r.URL.Query().Get("Expires")
	signed := query == signedQuery(path, r.Header.Get("Content-Type"), expires)
	switch {
	case expires == "" || !r.URL.Query().Has("Signature"):
		denyAccess(w, "Query-string authentication requires the Signature, Expires and AWSAccessKeyId parameters")
	case expires == past:
		denyAccess(w, "Request has expired")
	case !signed || r.Method != http.MethodPut || r.Header.Get("Authorization") != "":
		refuseS3(w, http.StatusForbidden, "SignatureDoesNotMatch")
	default:
		var signal Signal
		_ = json.Unmarshal(body, &signal) // S3 takes any body, and one that isn't a signal has no status
		signal.Resource = ""
		signal.Handle = strings.TrimPrefix(path, handlePrefix)
		s.recordSignal(signal, "%s", body)
	}
}

func denyAccess(w http.ResponseWriter, message string) {
	w.WriteHeader(http.StatusForbidden)
	fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", message)
}

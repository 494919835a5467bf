package fakeaws

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// identityDocument returns the instance identity document. Its spacing is odd on purpose: the document is signed byte
// for byte, so a client that re-encodes it must fail.
func identityDocument(config Config, id string) string {
	const format = `{
  "accountId" : %q,
  "availabilityZone" : %q,
  "instanceId" : %q,
  "region" :  %q
}`
	return fmt.Sprintf(format, Account, config.Region+"a", id, config.Region)
}

// AddInstance adds an instance to the group, starts an IMDS for it, and returns the address of that IMDS.
func (s *Server) AddInstance(id string) (string, error) {
	s.Change(func(c *Config) { c.Members = append(slices.Clip(c.Members), id) })
	return s.listen("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) { s.serveIMDSOf(w, r, id) }, false)
}

func (s *Server) serveIMDS(w http.ResponseWriter, r *http.Request) { s.serveIMDSOf(w, r, "") }

// serveIMDSOf serves the IMDS of the instance id, or that of the main instance if id is "".
func (s *Server) serveIMDSOf(w http.ResponseWriter, r *http.Request, id string) {
	const token, ttlHeader = "imds-token", "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	config := s.settings(w)
	s.record(&s.requests, "IMDS %s", r.URL.Path)
	if _, replied := s.playFault(w, r, "imds"); replied {
		return
	}
	document := identityDocument(config, cmp.Or(id, config.InstanceID, InstanceID))
	replies := map[string]string{
		"meta-data/instance-id":               cmp.Or(id, InstanceID),
		"dynamic/instance-identity/document":  document + "\n",
		"dynamic/instance-identity/signature": Signature[:20] + "\n" + Signature[20:],
	}
	maps.Copy(replies, config.InstanceData)
	if !config.NoRole {
		replies["meta-data/iam/security-credentials"] = config.Role
		replies["meta-data/iam/security-credentials/"+config.Role] = fmt.Sprintf(
			`{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": %q, "Token": %q, "Expiration": %q}`,
			roleKey, RoleSecret, SessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}
	for key, value := range config.Tags {
		replies["meta-data/tags/instance"] += key + "\n"
		replies["meta-data/tags/instance/"+key] = value
	}
	path := strings.Trim(strings.TrimPrefix(r.URL.Path, "/latest"), "/")
	reply, found := replies[path]
	switch {
	case r.Method == http.MethodPut && !config.OnlyIMDSv1:
		w.Header().Set(ttlHeader, r.Header.Get(ttlHeader))
		fmt.Fprint(w, token)
	case r.Header.Get("X-Aws-Ec2-Metadata-Token") != token && !config.OnlyIMDSv1 && !config.OptionalTokens:
		w.WriteHeader(http.StatusUnauthorized)
	case found:
		fmt.Fprint(w, reply)
	case strings.HasPrefix(path, "meta-data/tags"), strings.HasPrefix(path, "meta-data/iam") && config.NoRole:
		http.NotFound(w, r)
	default:
		s.noteMissing(Missing{Feature: "IMDS's " + r.URL.Path})
		http.NotFound(w, r)
	}
}

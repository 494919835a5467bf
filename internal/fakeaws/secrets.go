package fakeaws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Secret is a SecureString in Parameter Store, and a secret of the same name in Secrets Manager, in every region.
type Secret struct {
	// Versions has the values, oldest first. They count from 1, and their ids in Secrets Manager are v1, v2 and so on.
	Versions []string
	// Denied refuses access to every caller. Binary makes Secrets Manager return the value as SecretBinary.
	Denied, Binary bool
}

// secrets maps the name that [secretName] returns to the secret.
type secrets map[string]Secret

var secretID = regexp.MustCompile(`^(?:arn:[\w-]+:\w+:([\w-]+):\d+:(?:parameter|secret:))?/?([^:]*)(?::(.*))?$`)

// secretName splits a secret's name or ARN. region is "" unless id is an ARN. selector is what follows a colon after
// the name, such as a version.
func secretName(id string) (name, region, selector string) {
	parts := secretID.FindStringSubmatch(id)
	if parts == nil {
		return id, "", ""
	}
	return parts[2], parts[1], parts[3]
}

// UpdateSecret calls change on a secret, and creates the secret if it doesn't exist. id is a name or an ARN. change
// runs under the server's lock.
func (s *Server) UpdateSecret(id string, change func(*Secret)) {
	name, _, _ := secretName(id)
	s.locked(func() {
		if s.secrets == nil {
			s.secrets = secrets{}
		}
		secret := s.secrets[name]
		change(&secret)
		s.secrets[name] = secret
	})
}

// PutSecret adds a version to a secret.
func (s *Server) PutSecret(id, value string) {
	s.UpdateSecret(id, func(secret *Secret) { secret.Versions = append(secret.Versions, value) })
}

func (s *Server) secret(name string) (secret Secret) {
	s.locked(func() { secret = s.secrets[name] })
	return secret
}

// secretsCall is one call to Parameter Store or Secrets Manager.
type secretsCall struct {
	http.ResponseWriter
	region string
	input  struct {
		Names                             []string
		WithDecryption                    bool
		SecretID, VersionID, VersionStage string
	}
}

func (c *secretsCall) reply(status int, body map[string]any) {
	c.Header().Set("Content-Type", "application/x-amz-json-1.1")
	c.WriteHeader(status)
	_ = json.NewEncoder(c).Encode(body)
}

func (c *secretsCall) refuse(code, message string) {
	c.reply(http.StatusBadRequest, map[string]any{"__type": code, "message": message})
}

// secretsTarget returns the signing name and the action of a call to Parameter Store or Secrets Manager. service is ""
// for any other request.
func secretsTarget(r *http.Request) (service, action string) {
	prefix, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return map[string]string{"AmazonSSM": "ssm", "secretsmanager": "secretsmanager"}[prefix], action
}

func isSecretsCall(r *http.Request) bool {
	service, _ := secretsTarget(r)
	return service != ""
}

func (s *Server) serveSecrets(w http.ResponseWriter, r *http.Request, body []byte) {
	service, action := secretsTarget(r)
	c := &secretsCall{ResponseWriter: w, region: s.settings(w).Region}
	if rest, ok := strings.CutPrefix(r.Host, service+"."); ok {
		c.region, _, _ = strings.Cut(rest, ".")
	}
	err := json.Unmarshal(body, &c.input)
	who := signer(r, body, service, c.region)
	asked := cmp.Or(c.input.SecretID, strings.Join(c.input.Names, " "))
	s.record(&s.requests, "%s %s at %s by %s", action, asked, r.Host, cmp.Or(who, "nobody"))
	for id := range strings.SplitSeq(asked, " ") {
		s.noteCall(who, service+":"+action, id)
	}
	fault, replied := s.playFault(w, r, action)
	switch {
	case replied:
	case fault != "":
		code, message, _ := strings.Cut(fault, ":")
		c.refuse(code, message)
	case who == "":
		c.refuse("UnrecognizedClientException", "The security token included in the request is invalid.")
	case err != nil:
		c.refuse("SerializationException", err.Error())
	case action == "GetParameters":
		s.getParameters(c)
	case action == "GetSecretValue":
		s.getSecretValue(c)
	default:
		s.noteMissing(Missing{Feature: service + ":" + action})
		c.refuse("UnknownOperationException", action)
	}
}

func (s *Server) getParameters(c *secretsCall) {
	if len(c.input.Names) == 0 || len(c.input.Names) > 10 {
		c.refuse("ValidationException", "Names must have from 1 to 10 members")
		return
	}
	parameters := []map[string]any{}
	invalid := []string{}
	for _, id := range slices.Sorted(slices.Values(c.input.Names)) {
		name, region, selector := secretName(id)
		secret := s.secret(name)
		if secret.Denied {
			c.refuse("AccessDeniedException", "not authorized to perform: ssm:GetParameters on resource: "+id)
			return
		}
		version := len(secret.Versions)
		if selector != "" {
			version, _ = strconv.Atoi(selector) // there are no labels
		}
		if version < 1 || version > len(secret.Versions) || region != "" && region != c.region {
			s.noteMissing(Missing{Secret: id})
			invalid = append(invalid, id)
			continue
		}
		p := map[string]any{"Name": "/" + name, "Type": "SecureString", "Version": version, "Value": "AQICAHencrypted"}
		if selector != "" {
			p["Selector"] = ":" + selector
		}
		if c.input.WithDecryption {
			p["Value"] = secret.Versions[version-1]
		}
		parameters = append(parameters, p)
	}
	c.reply(http.StatusOK, map[string]any{"Parameters": parameters, "InvalidParameters": invalid})
}

func (s *Server) getSecretValue(c *secretsCall) {
	name, region, _ := secretName(c.input.SecretID)
	secret := s.secret(name)
	latest := len(secret.Versions)
	version := map[string]int{"": latest, "AWSCURRENT": latest, "AWSPREVIOUS": latest - 1}[c.input.VersionStage]
	if c.input.VersionID != "" {
		version, _ = strconv.Atoi(strings.TrimPrefix(c.input.VersionID, "v"))
	}
	output := map[string]any{"Name": name, "VersionId": fmt.Sprint("v", version)}
	switch {
	case secret.Denied:
		c.refuse("AccessDeniedException", "not authorized to perform: secretsmanager:GetSecretValue")
		return
	case version < 1, version > latest, region != "" && region != c.region:
		s.noteMissing(Missing{Secret: c.input.SecretID})
		c.refuse("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
		return
	case secret.Binary:
		output["SecretBinary"] = []byte(secret.Versions[version-1])
	default:
		output["SecretString"] = secret.Versions[version-1]
	}
	c.reply(http.StatusOK, output)
}

// Package secretref finds and parses references to secrets, such as {{instance:ssm:/app/token}}, in text.
// It never sees a secret's value. Package secret resolves the references.
package secretref

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"example.com/cfn-bootstrap/internal/text/awsname"
)

// Service is where a secret is kept.
type Service string

// The services, as references, ARNs and IAM actions spell them.
const (
	SSM            Service = "ssm"
	SecretsManager Service = "secretsmanager"
)

const (
	opening, closing = "{{", "}}"
	prefix           = "instance:"

	digits       = "0123456789"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
	maxID        = 2048
)

// Object is one version of an SSM parameter or of a Secrets Manager secret. Several references may share an Object.
type Object struct {
	Service Service
	// ID is a name or an ARN. Region is set only for an ARN.
	ID, Region string
	// Version is a parameter's version number, or a secret's version ID. Stage is a secret's staging label.
	Version, Stage string
}

// Reference is a parsed secret reference. It names a whole object or, if Key is set, one member of the object's JSON.
type Reference struct {
	Object
	Key string
	// Text is the reference as it was written.
	Text string
}

func (r Reference) String() string { return r.Text }

// IsTag reports whether text, which follows a "{{", is meant as a reference. Near misses such as ssm-secure count, so
// that they cause an error instead of being written to a file.
func IsTag(text string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, " "), prefix)
	service := strings.ToLower(rest[:min(len(rest), len("secret"))])
	return ok && (strings.HasPrefix(service, "ssm") || service == "secret")
}

// index returns where the first reference starts, or -1.
func index(text string) int {
	for offset := 0; ; {
		i := strings.Index(text[offset:], prefix)
		if i < 0 {
			return -1
		}
		offset += i
		if before := strings.TrimRight(text[:offset], " "); strings.HasSuffix(before, opening) && IsTag(text[offset:]) {
			return len(before) - len(opening)
		}
		offset += len(prefix)
	}
}

// In reports whether text holds a reference, even a malformed one.
func In(text string) bool { return index(text) >= 0 }

// Split iterates over the pieces of text in order, each with a flag that is true if the piece is a reference.
func Split(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for rest := text; rest != ""; {
			start := index(rest)
			if start < 0 {
				yield(rest, false)
				return
			}
			end := len(rest)
			if i := strings.Index(rest[start:], closing); i >= 0 {
				end = start + i + len(closing)
			}
			if !yield(rest[:start], false) || !yield(rest[start:end], true) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Find returns the references in texts, well formed or not.
func Find(texts ...string) []string {
	var references []string
	for _, text := range texts {
		for piece, isReference := range Split(text) {
			if isReference {
				references = append(references, piece)
			}
		}
	}
	return references
}

// Parse parses one reference. Its errors don't quote text, because a malformed reference may run on into a file's
// content.
func Parse(text string) (Reference, error) {
	body, opened := strings.CutPrefix(text, opening+prefix)
	body, closed := strings.CutSuffix(body, closing)
	switch {
	case !closed || strings.ContainsAny(body, "\r\n"):
		return Reference{}, errors.New(`it lacks its closing "}}"`)
	case !opened || strings.HasSuffix(body, " "):
		return Reference{}, errors.New("it must have no spaces inside its braces")
	case strings.Contains(body, opening):
		return Reference{}, errors.New("it can't hold another reference or tag; build it with Fn::Sub")
	}
	service, rest, _ := strings.Cut(body, ":")
	r := Reference{Object: Object{Service: Service(service)}, Text: text}
	switch fields := strings.Split(rest, ":"); r.Service {
	case SSM:
		return r, r.parseParameter(fields)
	case SecretsManager:
		return r, r.parseSecret(fields)
	}
	return r, errors.New(`the service must be "ssm", which decrypts SecureStrings too, or "secretsmanager"`)
}

func (r *Reference) parseParameter(fields []string) error {
	fields, err := r.parseID(fields, "parameter/", "_.-/")
	if err != nil || len(fields) == 0 {
		return err
	}
	r.Version = strings.TrimLeft(fields[0], "0")
	if len(fields) > 1 || !madeOf(r.Version, digits) {
		return errors.New("only a version, a number from 1 up, may follow a parameter's name")
	}
	return nil
}

func (r *Reference) parseSecret(fields []string) error {
	fields, err := r.parseID(fields, "secret:", "/_+=.@-!")
	if err != nil {
		return err
	}
	var optional [4]string
	if copy(optional[:], fields) < len(fields) || optional[0] != "" && optional[0] != "SecretString" {
		return errors.New("only :SecretString:JSON-KEY:STAGE:VERSION-ID may follow a secret's id")
	}
	r.Key = optional[1]
	r.Stage = optional[2]
	r.Version = optional[3]
	return nil
}

// parseID sets r.ID and r.Region from the leading fields, which hold a name or an ARN whose resource starts with kind.
// It returns the remaining fields.
func (r *Reference) parseID(fields []string, kind, punctuation string) ([]string, error) {
	name := fields[0]
	length := 1
	if name == "arn" && len(fields) > 2 && strings.HasPrefix(fields[1], "aws") {
		const resource = 5
		length = resource + 1 + strings.Count(kind, ":")
		var isKind bool
		if len(fields) >= length {
			name, isKind = strings.CutPrefix(strings.Join(fields[resource:length], ":"), kind)
		}
		if !isKind || Service(fields[2]) != r.Service || !awsname.IsRegion(fields[3]) || !madeOf(fields[4], digits) {
			return nil, fmt.Errorf("an ARN must look like arn:aws:%s:REGION:ACCOUNT:%sNAME", r.Service, kind)
		}
		r.Region = fields[3]
		if partition := awsname.PartitionName(r.Region); partition != fields[1] {
			return nil, fmt.Errorf("the partition of an ARN in %s must be %s", r.Region, partition)
		}
	}
	r.ID = strings.Join(fields[:length], ":")
	switch {
	case !madeOf(name, alphanumeric+punctuation):
		return nil, fmt.Errorf("it needs a name of letters, digits and %s, or an ARN", punctuation)
	case len(r.ID) > maxID:
		return nil, errors.New("the name is longer than the limit of 2,048 characters")
	}
	return fields[length:], nil
}

func madeOf(text, characters string) bool { return text != "" && strings.Trim(text, characters) == "" }

// Package contract takes a handler through a resource's life, and finds the rules that it breaks.
package contract

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/format/template"
)

const (
	stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/contract-test/" +
		"00000000-0000-0000-0000-000000000000"
	logicalID = "ContractTest"
)

// Verdict is the result for one rule.
type Verdict struct {
	Rule string
	// Broken says how, or is empty if the rule holds.
	Broken string
}

type tester struct {
	handler  *handler.Handler
	log      logrus.FieldLogger
	verdicts []Verdict
}

// Test really runs the handler's scripts: it creates a resource with the first
// properties, updates it to the second, and deletes it.
func Test(ctx context.Context, h *handler.Handler, created, updated *document.Node) []Verdict {
	quiet := logrus.New()
	quiet.SetOutput(io.Discard)
	t := &tester{handler: h, log: quiet}
	if h.IsRegistryType() {
		t.registryType(ctx, created, updated)
	} else {
		t.customResource(ctx, created, updated)
	}
	return t.verdicts
}

// expect records whether a rule holds.
func (t *tester) expect(rule string, holds bool, format string, args ...any) {
	v := Verdict{Rule: rule}
	if !holds {
		v.Broken = fmt.Sprintf(format, args...)
	}
	t.verdicts = append(t.verdicts, v)
}

// corrected records the rules that the bridge had to keep for the script.
func (t *tester) corrected(operation string, corrections []string) {
	for _, rule := range corrections {
		if !slices.ContainsFunc(t.verdicts, func(v Verdict) bool { return v.Rule == rule }) {
			t.expect(rule, false, "the bridge had to correct the answer to %s", operation)
		}
	}
}

func newID() string { return strings.ToLower(rand.Text()) }

// served returns properties as CloudFormation sends them.
func served(properties *document.Node) json.RawMessage {
	if properties == nil {
		return nil
	}
	return json.RawMessage(pyvalue.JSON(template.AsServed(properties)))
}

func parse(data []byte) *document.Node {
	n, _ := document.ParseJSON("", data) // it is ours; nothing comes out as nil
	return n
}

func event(fields any) *document.Node { return parse(presigned.Marshal(fields)) }

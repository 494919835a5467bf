// Package contract tests a handler by taking a resource through its life cycle, and reports which of CloudFormation's
// rules the handler breaks.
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
	// Broken describes how the rule was broken. It is empty if the rule holds.
	Broken string
}

type tester struct {
	handler  *handler.Handler
	log      logrus.FieldLogger
	verdicts []Verdict
}

// Test runs the handler's scripts for real: it creates a resource with the properties created, updates it to updated,
// and deletes it. It returns a verdict for each rule that it checked.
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

// corrected records a broken rule for each correction that the bridge made to the script's answer.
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
	n, _ := document.ParseJSON("", data) // we encoded data ourselves; empty data gives nil
	return n
}

func event(fields any) *document.Node { return parse(presigned.Marshal(fields)) }

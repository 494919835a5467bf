package cli

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// sarifLog is a SARIF file, ready for encoding/json.
type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID          string       `json:"id"`
	Description sarifMessage `json:"shortDescription,omitzero"`
}

type sarifMessage struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    string              `json:"ruleId"`
	RuleIndex int                 `json:"ruleIndex"`
	Level     initconfig.Severity `json:"level"`
	Message   sarifMessage        `json:"message"`
	Locations []sarifLocation     `json:"locations,omitempty"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region,omitzero"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	Line   int `json:"startLine"`
	Column int `json:"startColumn,omitempty"`
}

// newSARIFLog returns the log of one run of a tool. summaries describes the findings' codes.
func newSARIFLog(tool, version string, summaries map[string]string, findings []initconfig.Diagnostic) sarifLog {
	r := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	rules := []sarifRule{}
	for _, d := range findings {
		described := sarifRule{d.Code, sarifMessage{summaries[d.Code]}}
		if !slices.Contains(rules, described) {
			rules = append(rules, described)
		}
		text := initconfig.Diagnostic{Path: d.Path, Message: d.Message}.Text()
		found := sarifResult{d.Code, slices.Index(rules, described), d.Severity, sarifMessage{text}, nil}
		if d.Pos.File != "" {
			var l sarifLocation
			l.Physical.Artifact.URI = sarifURI(d.Pos.File)
			l.Physical.Region = sarifRegion{d.Pos.Line, d.Pos.Column}
			found.Locations = []sarifLocation{l}
		}
		r.Results = append(r.Results, found)
	}
	r.Tool.Driver = sarifDriver{tool, version, rules}
	return sarifLog{sarifSchema, "2.1.0", []sarifRun{r}}
}

// sarifURI keeps a relative path relative, so that a scanner finds it in its checkout.
func sarifURI(file string) string {
	u := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		u.Scheme = "file"
		u.Path = "/" + strings.TrimPrefix(u.Path, "/")
	}
	return u.String()
}

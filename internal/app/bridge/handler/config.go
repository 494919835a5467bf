// Package handler loads the bridge's configuration, chooses the script for each request, and runs it.
package handler

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/sys/input"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

const defaultTimeout = 1800 * time.Second

// Handler is one section of the configuration.
type Handler struct {
	Name                       string
	QueueURL, Region           string
	ResourceType, ServiceToken string
	// LeaveUnmatched leaves requests that match no section on the queue for another host, instead of failing them.
	LeaveUnmatched bool
	// Schema may be nil.
	Schema *schema.Schema

	dir      string
	flatten  bool
	actions  map[string]string // by operation: create, read, update, delete, list
	timeouts map[string]time.Duration
}

// Set is the handlers of a configuration.
type Set []*Handler

// Load reads cfn-resource-bridge.conf and bridge.d/*.conf in dir. It returns the handlers and every problem found.
func Load(dir string) (Set, []initconfig.Diagnostic) {
	var (
		r     ini.Reader
		files ini.Config
		set   Set
	)
	isConf := func(name string) bool { return strings.HasSuffix(name, ".conf") && !strings.HasPrefix(name, ".") }
	main := filepath.Join(dir, "cfn-resource-bridge.conf")
	if !input.INIFiles(&r, &files, main, filepath.Join(dir, "bridge.d"), isConf) {
		return nil, r.Problems
	}
	for _, s := range files.Sections {
		h := read(&r, s, dir)
		for _, other := range set {
			if other.QueueURL == h.QueueURL && other.filter() == h.filter() {
				r.Report(initconfig.Error, "ambiguous", s.Pos,
					"[%s] matches the same requests as [%s]", h.Name, other.Name)
			}
		}
		set = append(set, h)
	}
	if len(set) == 0 {
		r.Report(initconfig.Error, "no-handlers", document.Pos{File: dir},
			"there is no section in cfn-resource-bridge.conf or bridge.d/*.conf")
	}
	return set, r.Problems
}

func read(r *ini.Reader, s *ini.Section, dir string) *Handler {
	h := &Handler{
		Name: s.Name, QueueURL: r.Text(s, "queue_url"), Region: r.Text(s, "region"),
		ResourceType: r.Text(s, "resource_type"), ServiceToken: r.Text(s, "service_token"),
		LeaveUnmatched: r.Bool(s, "leave_unmatched", false), flatten: r.Bool(s, "flatten", true),
		dir: dir, actions: map[string]string{}, timeouts: map[string]time.Duration{},
	}
	known := []string{
		"queue_url", "region", "resource_type", "service_token", "leave_unmatched", "flatten", "schema",
		"default_action", "timeout",
	}
	anyAction := r.Text(s, "default_action")
	anyTimeout := timeout(r, s, "timeout", defaultTimeout)
	for _, op := range []string{"create", "read", "update", "delete", "list"} {
		known = append(known, op+"_action", op+"_timeout")
		if action := cmp.Or(r.Text(s, op+"_action"), anyAction); action != "" {
			h.actions[op] = action
		}
		h.timeouts[op] = timeout(r, s, op+"_timeout", anyTimeout)
	}
	r.WarnOfMisspellings(s, known...)
	r.WarnOfComments(s, "queue_url", "region", "resource_type", "service_token", "schema")
	if strings.ContainsAny(h.ResourceType, `"'`) {
		r.Report(initconfig.Warning, "doubtful-value", s.Raw("resource_type").Pos,
			"the quotes are taken as part of resource_type; remove them")
	}
	if len(h.actions) == 0 {
		r.Report(initconfig.Error, "missing-key", s.Pos,
			"[%s] needs default_action, or an action for each kind of request", s.Name)
	}
	if h.QueueURL != "" {
		if u, err := url.Parse(h.QueueURL); err != nil || !weburl.IsHTTP(u) {
			r.Report(initconfig.Error, "bad-value", s.Raw("queue_url").Pos,
				"queue_url must be the queue's URL, not its name or ARN")
		} else {
			h.Region = cmp.Or(h.Region, awsname.RegionOfHost(u.Hostname()), "us-east-1")
		}
	}
	if path, ok := r.Get(s, "schema"); ok {
		if !filepath.IsAbs(path.Text) {
			path.Text = filepath.Join(dir, path.Text)
		}
		var err error
		h.Schema, err = schema.Load(path.Text)
		if err != nil {
			r.Report(initconfig.Error, "bad-schema", path.Pos, "%v", err)
		} else {
			h.ResourceType = cmp.Or(h.ResourceType, h.Schema.TypeName)
		}
	}
	return h
}

func timeout(r *ini.Reader, s *ini.Section, key string, fallback time.Duration) time.Duration {
	v, given := r.Get(s, key)
	if !given {
		return fallback
	}
	d, ok := ini.Duration(v.Text, time.Second)
	if !ok || d <= 0 {
		r.Report(initconfig.Error, "bad-value", v.Pos, "%s must be seconds, or a duration such as 10m", key)
	}
	return d
}

// IsRegistryType reports whether the handler serves a registry type, and not a custom resource.
func (h *Handler) IsRegistryType() bool { return h.Schema != nil && h.Schema.TypeName != "" }

// Serves reports whether the handler has an action for an operation.
func (h *Handler) Serves(operation string) bool { return h.actions[strings.ToLower(operation)] != "" }

// filter selects the requests that a handler serves. An empty field matches anything.
type filter struct{ resourceType, serviceToken string }

func (h *Handler) filter() filter { return filter{h.ResourceType, h.ServiceToken} }

// Match returns the most specific handler for a request, or false if none matches.
func (s Set) Match(resourceType, serviceToken string) (*Handler, bool) {
	for _, want := range []filter{{resourceType, serviceToken}, {resourceType, ""}, {"", serviceToken}, {"", ""}} {
		for _, h := range s {
			if h.filter() == want {
				return h, true
			}
		}
	}
	return nil, false
}

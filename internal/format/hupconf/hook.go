package hupconf

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// The values of a hook's triggers key.
const (
	Add    = "post.add"
	Update = "post.update"
	Remove = "post.remove"
)

// The keys in a hook's section that set [Hook.ConfigSets], [Hook.Gate], [Hook.Fleet] and [Hook.Every].
const (
	ConfigSetsKey = "watch-configsets"
	GateKey       = "watch-gate"
	FleetKey      = "watch-fleet"
	EveryKey      = "run-every"
)

// FormatConfigSets returns a value for [ConfigSetsKey]. It escapes the names, so the value is always a single line.
func FormatConfigSets(sets []string) string {
	escaped := make([]string, len(sets))
	for i, name := range sets {
		escaped[i] = url.PathEscape(name)
	}
	return strings.Join(escaped, ",")
}

// ParseConfigSets is the inverse of [FormatConfigSets]. It returns nil if text has no names.
func ParseConfigSets(text string) (sets []string) {
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = unescaped
		}
		if name != "" {
			sets = append(sets, name)
		}
	}
	return sets
}

// Part is the part of a resource that a hook watches. Its value is the suffix of the names of the environment variables
// that the action gets.
type Part string

// The parts that a hook can watch.
const (
	LastUpdated Part = "LAST_UPDATED"
	PhysicalID  Part = "PHYSICAL_RESOURCE_ID"
	Metadata    Part = "METADATA"
)

// Hook is one section of hooks.conf or of a file in hooks.d: an action, and when to run it.
type Hook struct {
	Name         string
	Triggers     []string
	Path, Action ini.Value
	RunAs        string
	// OnFailure is a command to run when the action fails. Empty means none.
	OnFailure string
	// Timeout limits how long the action runs, Backoff the pause after it fails, and Spread the wait before it starts.
	// Zero turns each of them off.
	Timeout, Backoff, Spread time.Duration

	// ConfigSets are the configSets that the action applies, for a hook such as the one that --watch writes. It is nil
	// for other hooks. A hook with ConfigSets compares the stack with the host's revision, not with the value that the
	// hook last saw.
	ConfigSets []string
	// Gate and Fleet are the values of --gate and --fleet in such an action. The action also runs when the host has yet
	// to report its result to the gate or the fleet.
	Gate  bool
	Fleet string

	// Every is the interval of a hook that runs on a schedule and watches no resource. It is zero for other hooks.
	Every time.Duration

	// The components of Path.
	Resource string
	Part     Part
	Below    string // a dotted path into Metadata
}

// Has reports whether the hook has a trigger.
func (h Hook) Has(trigger string) bool { return slices.Contains(h.Triggers, trigger) }

// ReadHooks returns the valid hooks among the sections of files, and reports any problems to r.
func ReadHooks(r *ini.Reader, files *ini.Config) []Hook {
	var hooks []Hook
	for _, s := range files.Sections {
		if h, ok := readHook(r, s); ok {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

func readHook(r *ini.Reader, s *ini.Section) (Hook, bool) {
	h := Hook{Name: s.Name}
	r.WarnOfMisspellings(s, "triggers", "path", "action", "runas", "timeout", "backoff", "spread", "on-failure",
		ConfigSetsKey, GateKey, FleetKey, EveryKey)
	r.WarnOfComments(s, "triggers", "path", "runas")
	required := []string{"triggers", "path", "action"}
	if h.Every = readDuration(r, s, EveryKey); h.Every > 0 {
		h.Every = max(h.Every, time.Second)
		required = []string{"action"}
	}
	for _, key := range required {
		if s.Raw(key) == nil {
			r.Report(initconfig.Error, CodeSkipped, s.Pos, "hook [%s] is skipped: it has no %s", s.Name, key)
			return h, false
		}
	}
	h.Action, _ = r.Get(s, "action")
	h.RunAs = r.Text(s, "runas")
	h.OnFailure = r.Text(s, "on-failure")
	h.Timeout = readDuration(r, s, "timeout")
	h.Backoff = readDuration(r, s, "backoff")
	if h.Every > 0 {
		h.Triggers = []string{Update}
		if path := s.Raw("path"); path != nil {
			r.Report(initconfig.Warning, "doubtful-value", path.Pos, "path is ignored, as the hook has %s", EveryKey)
		}
		return h, true
	}
	return h, h.readWatched(r, s)
}

// readWatched reads the keys that say which change the hook is for, and reports whether they are valid.
func (h *Hook) readWatched(r *ini.Reader, s *ini.Section) bool {
	triggers, _ := r.Get(s, "triggers")
	if strings.TrimSpace(triggers.Text) == "on.command" {
		r.Report(initconfig.Warning, CodeSkipped, triggers.Pos,
			"hook [%s] is skipped: on.command is Elastic Beanstalk's private API, which only AWS's cfn-hup speaks",
			s.Name)
		return false
	}
	known := []string{Add, Update, Remove}
	for trigger := range strings.SplitSeq(triggers.Text, ",") {
		if trigger = strings.TrimSpace(trigger); slices.Contains(known, trigger) {
			h.Triggers = append(h.Triggers, trigger)
		} else if trigger != "" {
			r.Report(initconfig.Warning, "unknown-trigger", triggers.Pos,
				"unknown trigger %q, ignored%s", trigger, display.DidYouMean(trigger, known))
		}
	}
	h.Spread = readDuration(r, s, "spread")
	h.ConfigSets = ParseConfigSets(r.Text(s, ConfigSetsKey))
	if h.ConfigSets != nil && !h.Has(Update) { // any difference in revision is an update
		h.Triggers = append(h.Triggers, Update)
	}
	h.readRolloutKeys(r, s)
	h.Path, _ = r.Get(s, "path")
	h.Path.Text = strings.TrimSpace(h.Path.Text)
	if !h.splitPath() {
		r.Report(initconfig.Error, CodePath, h.Path.Pos,
			"the path of hook [%s] must be "+
				"Resources.ID, Resources.ID.PhysicalResourceId or Resources.ID.Metadata[.key...]",
			s.Name)
		return false
	}
	return true
}

func (h *Hook) readRolloutKeys(r *ini.Reader, s *ini.Section) {
	h.Gate, h.Fleet = r.Bool(s, GateKey, false), r.Text(s, FleetKey)
	switch {
	case h.ConfigSets == nil && (h.Gate || h.Fleet != ""):
		r.Report(initconfig.Warning, "doubtful-value", s.Pos,
			"hook [%s] ignores %s and %s, as it has no %s", s.Name, GateKey, FleetKey, ConfigSetsKey)
	case h.Fleet != "" && !weburl.Is(h.Fleet):
		r.Report(initconfig.Warning, "doubtful-value", s.Raw(FleetKey).Pos,
			"%s is ignored: it must look like s3://bucket/prefix/", FleetKey)
		h.Fleet = ""
	}
}

// readDuration returns a key's duration, or zero if the key is absent or invalid. A bad value is only a warning, since
// AWS's cfn-hup would ignore the key.
func readDuration(r *ini.Reader, s *ini.Section, key string) time.Duration {
	value, given := r.Get(s, key)
	d, valid := ini.Duration(value.Text, time.Second)
	if given && (!valid || d < 0) {
		r.Report(initconfig.Warning, "doubtful-value", value.Pos,
			"%s is ignored: it must be seconds, or a duration such as 10m", key)
	}
	return max(d, 0)
}

// splitPath sets Resource, Part and Below from Path, and reports whether Path is valid.
func (h *Hook) splitPath() bool {
	parts := strings.SplitN(h.Path.Text, ".", 4)
	if len(parts) < 2 || !strings.EqualFold(parts[0], "Resources") || parts[1] == "" {
		return false
	}
	h.Resource, h.Part = parts[1], LastUpdated
	if len(parts) > 2 {
		h.Part = map[string]Part{"metadata": Metadata, "physicalresourceid": PhysicalID}[strings.ToLower(parts[2])]
	}
	if len(parts) > 3 {
		h.Below = parts[3]
	}
	return h.Part != ""
}

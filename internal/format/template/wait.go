package template

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
)

const defaultTimeout = 5 * time.Minute

// Wait is a stack's wait for signals. The zero Wait means that the stack doesn't wait.
type Wait struct {
	// Count is how many success signals the stack needs. It is 1 if that is not known.
	Count int
	// Timeout is zero if it is not known, or not valid.
	Timeout time.Duration
	// Handle is the logical id of the wait handle that receives the signals, or "" if this template has none.
	Handle string
	// Pos is the position of the property that asks for the wait. CountPos is that of its Count, if it has one.
	Pos, CountPos document.Pos
}

// TakesSignals reports whether a type of resource can be signalled by its logical id, and so can have a CreationPolicy
// that waits. It is true for an empty type, which could be anything.
func TakesSignals(kind string) bool {
	return slices.Contains([]string{InstanceType, GroupType, WaitConditionType, ""}, kind)
}

// CreationWait returns what a resource waits for as it is created: by its CreationPolicy, or through a handle.
func (s *Scenario) CreationWait(id string) Wait {
	policy := s.Eval(s.Resource(id).Get("CreationPolicy"))
	signal := policy.Get("ResourceSignal")
	switch {
	case !TakesSignals(s.TypeOf(id)):
		return Wait{}
	case signal == nil:
		return s.handleWait(id)
	}
	w := waitWithCount(signal.Pos, signal.Get("Count"))
	w.Timeout = timeout(signal.Get("Timeout"))
	if percent, known := number(policy.Get("AutoScalingCreationPolicy").Get("MinSuccessfulInstancesPercent")); known {
		w.Count = min(w.Count, max(min(percent, 1), w.Count*percent/100))
	}
	return w
}

func (s *Scenario) handleWait(id string) Wait {
	handle := s.follow(s.Resource(id), "Properties", "Handle")
	if handle == nil {
		return Wait{}
	}
	w := waitWithCount(handle.Pos, s.Property(id, "Count"))
	w.Handle = s.referencedResource(handle)
	if seconds, known := number(s.Property(id, "Timeout")); known {
		w.Timeout = time.Duration(seconds) * time.Second
	}
	return w
}

// UpdateWait returns what a rolling update waits for from each new instance.
func (s *Scenario) UpdateWait(id string) Wait {
	rolling := s.Eval(s.Resource(id).Get("UpdatePolicy")).Get("AutoScalingRollingUpdate")
	waits := rolling.Get("WaitOnResourceSignals")
	if waits == nil || !strings.EqualFold(waits.Text, "true") {
		return Wait{}
	}
	return Wait{Count: 1, Timeout: timeout(rolling.Get("PauseTime")), Pos: waits.Pos}
}

// WaitersOn returns the wait conditions that use a handle, which is given by its logical id.
func (s *Scenario) WaitersOn(handle string) []string {
	if handle == "" {
		return nil
	}
	return s.pointingAt(s.index.waiters(), handle)
}

func (s *Scenario) awaitedHandles(id string) []string { return []string{s.handleWait(id).Handle} }

// HandlesIn returns the wait handles whose URLs appear in a computed text, among those that the stack creates.
func (s *Scenario) HandlesIn(text string) []string {
	var handles []string
	ReplaceUnknown(text, func(name string) string {
		if s.TypeOf(name) == HandleType && s.Creates(s.Resource(name)) {
			handles = append(handles, name)
		}
		return ""
	})
	slices.Sort(handles)
	return slices.Compact(handles)
}

func waitWithCount(pos document.Pos, count *document.Node) Wait {
	if n, known := number(count); known {
		return Wait{Count: n, Pos: pos, CountPos: count.Pos}
	}
	return Wait{Count: 1, Pos: pos, CountPos: pos}
}

func number(n *document.Node) (value int, known bool) {
	if n == nil {
		return 0, false
	}
	value, err := strconv.Atoi(n.Text)
	return value, err == nil
}

func timeout(n *document.Node) time.Duration {
	if n == nil {
		return defaultTimeout
	}
	d, _ := ParseDuration(n.Text)
	return d
}

var iso8601 = regexp.MustCompile(`^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.\d+)?S)?)?$`)

// ParseDuration parses an ISO 8601 duration, such as PT15M, and reports whether text is valid.
func ParseDuration(text string) (time.Duration, bool) {
	parts := iso8601.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil || strings.Join(parts[1:], "") == "" {
		return 0, false
	}
	var seconds float64
	for i, unit := range []float64{86400, 3600, 60, 1} {
		number, _ := strconv.ParseFloat(parts[i+1], 64) // absent is zero
		seconds += number * unit
	}
	const ceiling = 1 << 32 // far past any limit, and short of an overflow
	return time.Duration(min(seconds, ceiling)) * time.Second, true
}

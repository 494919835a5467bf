package stack

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
)

// Wait is a resource's wait for signals.
type Wait struct {
	Resource string
	// Handle is the resource through which they come, if they aren't sent to Resource itself.
	Handle string
	// Count is how many successes must come from the Instances that the rehearsal's host stands for.
	Count, Instances int
	// OwnID tells that a signal counts only under the instance's id.
	OwnID bool
	// After is a resource whose own signal must come first, as this one is only then created.
	// Blocks tells the reverse: that the instance is launched only once this wait is over.
	After  string
	Blocks bool
	// Timeout is zero if it is not known.
	Timeout time.Duration
	// bootText is all that the instances run.
	bootText string
}

// Takes reports whether a signal is one for this wait.
func (w Wait) Takes(signal fakeaws.Signal) bool {
	if w.Handle != "" {
		return signal.Handle == w.Handle
	}
	return signal.Resource == w.Resource && (!w.OwnID || signal.UniqueID == fakeaws.InstanceID)
}

// Worth returns for how many successes a signal stands.
// An id that the template spells out is the same on each instance, and so counts once.
func (w Wait) Worth(signal fakeaws.Signal) int {
	spelledOut := regexp.MustCompile(`(?i)(-i|id)\W{1,8}` + regexp.QuoteMeta(signal.UniqueID) + `([^\w$.-]|$)`)
	if spelledOut.MatchString(w.bootText) {
		return min(w.Instances, 1)
	}
	return w.Instances
}

// booted is the resource that boots, among the others of its stack.
type booted struct {
	// ids are the resources that tell of the boot, and text is its UserData with their Metadata.
	ids  []string
	text string
	// instances is -1 if it is not known.
	instances int
}

func (s *Stack) bootedAs(boot template.Boot, given *template.Scenario) booted {
	userData := s.userDataText()
	b := booted{ids: []string{boot.Resource, boot.UserData.Of, boot.MetadataOf}, text: userData, instances: -1}
	for _, f := range given.Resources() {
		hasInit := f.Value.Get("Metadata").Get(initconfig.InitKey) != nil
		if hasInit && !template.Launches(f.Value) && hasWord(userData, f.Key) {
			b.ids = append(b.ids, f.Key)
		}
	}
	for _, id := range b.ids {
		b.text += "\n" + s.Resources[id].Metadata
	}
	if initial, _, known := given.InstancesOf(boot.Resource); known {
		b.instances = initial
	}
	return b
}

func (b booted) wait(resource string, w template.Wait) Wait {
	wait := Wait{Resource: resource, Count: w.Count, Instances: b.instances, Timeout: w.Timeout, bootText: b.text}
	if b.instances < 0 {
		wait.Instances = w.Count
	}
	return wait
}

// ownWait adds the wait of the resource's own CreationPolicy.
func (s *Stack) ownWait(scenario, given *template.Scenario) {
	w := scenario.CreationWait(s.Resource)
	w.Count = given.CreationWait(s.Resource).Count // a made-up number must not decide
	if w.Count > 0 {
		wait := s.booted.wait(s.Resource, w)
		wait.OwnID = w.Count == 1 || !scenario.IsInstance(s.Resource)
		s.Waits = append(s.Waits, wait)
	}
}

// addWaitConditions adds those of a stack that the boot names, and those that nothing else could signal.
func (s *Stack) addWaitConditions(l level, scenario, given *template.Scenario) {
	for _, id := range scenario.OfType(template.WaitConditionType) {
		properties := scenario.Eval(scenario.Resource(id).Get("Properties"))
		s.WaitConditions[l.key(id)] = pyvalue.JSON(cmp.Or(properties, &document.Node{Kind: document.Object}))
		w := scenario.CreationWait(id)
		if known := given.CreationWait(id); known.Count > 0 {
			w.Count = known.Count
		}
		wait := s.booted.wait(l.key(id), w)
		target, named := id, hasWord(s.booted.text, id)
		if url := text(scenario.Property(id, "Handle")); url != "" {
			wait.Handle = s.withPhysicalID(url)
			target, named = w.Handle, hasURL(s.booted.text, url)
		}
		shared := target == "" || l.isParent || s.othersName(scenario, target)
		if shared { // the check adds the senders up
			wait.Count = min(w.Count, 1)
		}
		follows := !l.isParent && given.DependencyPath(id, s.Resource) != nil
		if follows && wait.Handle == "" && given.CreationWait(s.Resource).Count > 0 {
			wait.After = s.Resource
		}
		wait.Blocks = !shared && given.DependencyPath(s.Resource, id) != nil
		isOrphan := !shared && (wait.Handle != "" || follows)
		if wait.Count > 0 && (named || isOrphan) {
			s.Waits = append(s.Waits, wait)
		}
	}
}

// othersName reports whether anything but the boot and the wait conditions names a handle or a wait condition.
func (s *Stack) othersName(scenario *template.Scenario, target string) bool {
	isOther := func(id string) bool {
		return !slices.Contains(s.booted.ids, id) && scenario.TypeOf(id) != template.WaitConditionType &&
			scenario.Creates(scenario.Resource(id))
	}
	for id, r := range s.Resources { // a gate's name may be computed
		if isOther(id) && hasURL(r.Metadata, fakeaws.HandleURL(target)) {
			return true
		}
	}
	return slices.ContainsFunc(scenario.Mentioning(target), isOther)
}

func hasWord(text, word string) bool {
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + `\b`).MatchString(text)
}

func hasURL(text, url string) bool {
	return strings.Contains(text, url) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(url)))
}

func (s *Stack) withPhysicalID(physicalID string) string {
	for id, r := range s.Resources {
		if r.PhysicalID == physicalID {
			return id
		}
	}
	return ""
}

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
	// Handle is the wait handle that receives the signals, or "" if they are sent to Resource itself.
	Handle string
	// Count is how many successes the wait needs. Instances is how many instances the rehearsal's one host stands for.
	Count, Instances int
	// OwnID is true if a signal counts only when its id is the instance's id.
	OwnID bool
	// After is a resource that must get its own signal first, because Resource is created only after it, or "". Blocks
	// is true in the reverse case: the instance is launched only once this wait is over.
	After  string
	Blocks bool
	// Timeout is zero if it is not known.
	Timeout time.Duration
	// bootText is the UserData and the Metadata that the instances run.
	bootText string
}

// Takes reports whether a signal counts towards this wait.
func (w Wait) Takes(signal fakeaws.Signal) bool {
	if w.Handle != "" {
		return signal.Handle == w.Handle
	}
	return signal.Resource == w.Resource && (!w.OwnID || signal.UniqueID == fakeaws.InstanceID)
}

// Worth returns how many successes a signal stands for: normally one for each instance. An id that the template spells
// out is the same on each instance, and so counts once.
func (w Wait) Worth(signal fakeaws.Signal) int {
	spelledOut := regexp.MustCompile(`(?i)(-i|id)\W{1,8}` + regexp.QuoteMeta(signal.UniqueID) + `([^\w$.-]|$)`)
	if spelledOut.MatchString(w.bootText) {
		return min(w.Instances, 1)
	}
	return w.Instances
}

// bootInfo describes the resource that boots.
type bootInfo struct {
	// ids are the resources that describe the boot, such as a group and its launch template. text is the UserData,
	// followed by their Metadata.
	ids  []string
	text string
	// instances is how many instances start with this boot, or -1 if that is not known.
	instances int
}

func (s *Stack) describeBoot(boot template.Boot, given *template.Scenario) bootInfo {
	userData := s.userDataText()
	b := bootInfo{ids: []string{boot.Resource, boot.UserData.Of, boot.MetadataOf}, text: userData, instances: -1}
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

func (b bootInfo) wait(resource string, w template.Wait) Wait {
	wait := Wait{Resource: resource, Count: w.Count, Instances: b.instances, Timeout: w.Timeout, bootText: b.text}
	if b.instances < 0 {
		wait.Instances = w.Count
	}
	return wait
}

// addOwnWait adds the wait of the resource's own CreationPolicy.
func (s *Stack) addOwnWait(scenario, given *template.Scenario) {
	w := scenario.CreationWait(s.Resource)
	w.Count = given.CreationWait(s.Resource).Count // a made-up number must not decide
	if w.Count > 0 {
		wait := s.bootInfo.wait(s.Resource, w)
		wait.OwnID = w.Count == 1 || !scenario.IsInstance(s.Resource)
		s.Waits = append(s.Waits, wait)
	}
}

// addWaitConditions records a level's wait conditions. It adds a wait for each one that the boot names, or that nothing
// else could signal.
func (s *Stack) addWaitConditions(l level, scenario, given *template.Scenario) {
	for _, id := range scenario.OfType(template.WaitConditionType) {
		properties := scenario.Eval(scenario.Resource(id).Get("Properties"))
		s.WaitConditions[l.key(id)] = pyvalue.JSON(cmp.Or(properties, &document.Node{Kind: document.Object}))
		w := scenario.CreationWait(id)
		if known := given.CreationWait(id); known.Count > 0 {
			w.Count = known.Count
		}
		wait := s.bootInfo.wait(l.key(id), w)
		target, named := id, hasWord(s.bootInfo.text, id)
		if url := text(scenario.Property(id, "Handle")); url != "" {
			wait.Handle = s.withPhysicalID(url)
			target, named = w.Handle, hasURL(s.bootInfo.text, url)
		}
		shared := target == "" || l.isParent || s.namedByOthers(scenario, target)
		if shared { // package lint checks the total from all the senders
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

// namedByOthers reports whether anything but the boot and the wait conditions names a handle or a wait condition.
func (s *Stack) namedByOthers(scenario *template.Scenario, target string) bool {
	isOther := func(id string) bool {
		return !slices.Contains(s.bootInfo.ids, id) && scenario.TypeOf(id) != template.WaitConditionType &&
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

// withPhysicalID returns the logical id of the resource that has a physical id, or "".
func (s *Stack) withPhysicalID(physicalID string) string {
	for id, r := range s.Resources {
		if r.PhysicalID == physicalID {
			return id
		}
	}
	return ""
}

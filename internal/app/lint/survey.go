package lint

import (
	"strings"
	"sync"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// survey caches the facts that need a search of the whole template. Each search runs once, on first use.
type survey struct {
	signalsByAPI, answersHooks, setsGateVariable func() bool
	// namesCredentials reports whether the template mentions a source of credentials other than an instance profile.
	namesCredentials func() bool
	// gateTexts returns the texts and keys that are written in any gate. It is empty if there is no gate.
	gateTexts func() map[string]bool
	// accountMakers returns the Properties of the boots that may create users or groups.
	accountMakers func() []*document.Node
}

func newSurvey(t *template.Template) survey {
	search := func(test func(string) bool) func() bool {
		return sync.OnceValue(func() bool { return anyText(t.Root, test) })
	}
	return survey{
		signalsByAPI: search(containing("signal-resource", "signal_resource", "signalResource")),
		answersHooks: search(containing("--lifecycle-hook", "LIFECYCLE_HOOK", "complete-lifecycle-action",
			"complete_lifecycle_action", "completeLifecycleAction", "CompleteLifecycleActionCommand",
			"Complete-ASLifecycleAction")),
		setsGateVariable: search(containing("CFN_INIT_GATE")),
		namesCredentials: search(namesCredentials),
		gateTexts:        sync.OnceValue(func() map[string]bool { return gateTexts(t) }),
		accountMakers:    sync.OnceValue(func() []*document.Node { return accountMakers(t) }),
	}
}

func containing(parts ...string) func(string) bool {
	return func(text string) bool { return containsAny(text, parts...) }
}

func namesCredentials(text string) bool {
	plain := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text), "-", ""), "_", "")
	return containsAny(plain, "awsaccesskey", ".aws/credentials", "aws configure", "credentialfile",
		"associateiaminstanceprofile")
}

func gateTexts(t *template.Template) map[string]bool {
	texts := map[string]bool{}
	for _, f := range t.Resources() {
		eachText(gateIn(f.Value), func(text string) { texts[text] = true })
	}
	return texts
}

func accountMakers(t *template.Template) []*document.Node {
	var makers []*document.Node
	makesAccounts := containing(append(strings.Fields(accountTools), "users:")...)
	for _, f := range t.Resources() {
		if properties := f.Value.Get("Properties"); template.Launches(f.Value) && anyText(properties, makesAccounts) {
			makers = append(makers, properties)
		}
	}
	return makers
}

package metadata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// Selection is what a run is to apply. It is empty if the Metadata has no Init block.
type Selection struct {
	Configs []*initconfig.Config
	// Declared holds all of the Metadata's configs, including those that weren't selected.
	Declared       []*initconfig.Config
	Authentication []initconfig.Authentication
	// Revision is set even if the Metadata is not valid.
	Revision revision.Revision
	// Text is what the Metadata was parsed from. From a stack, that is JSON.
	Text []byte
}

// Select expands configSets into the configs to apply, and logs the Metadata's warnings. If the Metadata is not valid,
// the error lists every problem.
func (m Metadata) Select(log logrus.FieldLogger, sets []string) (Selection, error) {
	selected := Selection{Text: m.Text.Data}
	var problems []initconfig.Diagnostic
	switch in := initconfig.ParseFor(platform.Target, m.Root); {
	case in != nil:
		selected.Declared = in.Configs
		selected.Authentication = in.Authentication
		selected.Configs, problems = in.Select(sets...)
	case len(m.Root.Unknown) > 0:
		unknown := strings.Join(m.Root.Unknown, ", ")
		return Selection{}, fmt.Errorf("%s depends on %s; %s", m.name, unknown, howToSupply(unknown))
	case m.Root.Get("Resources") != nil:
		log.Warnf("there is no %s in %s, which looks like a template; did you mean --template?",
			initconfig.InitKey, m.name)
	default:
		log.Warnf("there is no %s in %s, or it is empty; nothing to do", initconfig.InitKey, m.name)
	}
	selected.Revision = revisionOf(m.Root, selected.Configs, problems)
	var errs []string
	for _, d := range slices.Concat(m.problems, problems) {
		switch {
		case d.Severity != initconfig.Error:
			log.Warn(d.Text())
		case d.Code != initconfig.CodeUnresolved:
			errs = append(errs, d.Text())
		case !initconfig.HasErrors(m.problems): // a template error already explains why values are unknown
			errs = append(errs, d.Text()+"; "+howToSupply(d.Message))
		}
	}
	if len(errs) > 0 {
		err := fmt.Errorf("%s is not valid, so nothing was changed:\n%s", m.name, strings.Join(errs, "\n"))
		return Selection{Revision: selected.Revision}, err
	}
	return selected, nil
}

// howToSupply returns a hint that names the flag for the unknown input that message mentions.
func howToSupply(message string) string {
	mentions := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(message, name) })
	}
	switch {
	case mentions("AWS::Region", "AWS::Partition", "AWS::URLSuffix"):
		return "supply it with --region"
	case mentions("AWS::StackName", "AWS::StackId"):
		return "supply it with --stack"
	}
	return "supply it with --parameter NAME=VALUE"
}

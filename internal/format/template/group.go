package template

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Size returns how many instances a resource starts with, and the most that it can have. known is false for a resource
// that is neither an instance nor a group, and for a group whose MaxSize is not known.
func (s *Scenario) Size(id string) (initial, most int, known bool) {
	if s.TypeOf(id) != GroupType {
		return 1, 1, s.IsInstance(id)
	}
	initial, knowsInitial := number(cmp.Or(s.Property(id, "DesiredCapacity"), s.Property(id, "MinSize")))
	most, knowsMost := number(s.Property(id, "MaxSize"))
	if !knowsInitial {
		initial = most
	}
	weight := s.leastWeight(id)
	return (initial + weight - 1) / weight, (most + weight - 1) / weight, knowsMost
}

// leastWeight returns the smallest WeightedCapacity among a group's instance types, which is at least 1.
func (s *Scenario) leastWeight(group string) int {
	list := s.Property(group, "MixedInstancesPolicy").Get("LaunchTemplate").Get("Overrides")
	if list == nil || len(list.Items) == 0 {
		return 1
	}
	least := math.MaxInt32
	for _, override := range list.Items {
		weight, _ := number(override.Get("WeightedCapacity")) // an absent weight counts as 1
		least = min(least, max(weight, 1))
	}
	return least
}

// InstancesOf is like [Scenario.Size], but adds up all the instances that run a resource's UserData.
func (s *Scenario) InstancesOf(id string) (initial, most int, known bool) {
	users := s.LaunchedFrom(id)
	if s.IsInstance(id) || s.TypeOf(id) == GroupType {
		users = append(users, id)
	}
	for _, user := range users {
		first, limit, known := s.Size(user)
		if !known {
			return 0, 0, false
		}
		initial += first
		most += limit
	}
	return initial, most, len(users) > 0
}

// Overrides returns the launch templates that a group's MixedInstancesPolicy has for some of its instance types.
func (s *Scenario) Overrides(group string) []string {
	var ids []string
	list := s.follow(s.Resource(group), "Properties", "MixedInstancesPolicy", "LaunchTemplate", "Overrides")
	if list == nil {
		return nil
	}
	for _, override := range list.Items {
		if id := s.specifiedTemplate(s.follow(override, "LaunchTemplateSpecification")); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// LaunchHook is a lifecycle hook that holds a group's new instances until it is completed.
type LaunchHook struct {
	// Name is computed, so it may have parts that aren't known.
	Name string
	Pos  document.Pos
	// ForInstance is true if the instance itself must complete the hook: the hook notifies nothing else, and isn't
	// there just as a delay.
	ForInstance bool
}

// LaunchHooks returns a group's launch hooks: those in its LifecycleHookSpecificationList, and those that are separate
// resources.
func (s *Scenario) LaunchHooks(group string) []LaunchHook {
	var hooks []LaunchHook
	add := func(properties, fallbackName *document.Node) {
		transition := properties.Get("LifecycleTransition")
		name := cmp.Or(properties.Get("LifecycleHookName"), fallbackName)
		if transition == nil || transition.Text != "autoscaling:EC2_INSTANCE_LAUNCHING" || name == nil {
			return
		}
		result := properties.Get("DefaultResult")
		isDelay := result != nil && result.Text != "ABANDON" && properties.Get("HeartbeatTimeout") != nil
		tellsOthers := properties.Get("NotificationTargetARN") != nil || s.index.hasLaunchRule()
		hooks = append(hooks, LaunchHook{Name: name.Text, Pos: name.Pos, ForInstance: !isDelay && !tellsOthers})
	}
	if list := s.Property(group, "LifecycleHookSpecificationList"); list != nil {
		for _, properties := range list.Items {
			add(properties, nil)
		}
	}
	for _, id := range s.hooksOf(group) {
		reference := &document.Node{Kind: document.String, Tag: "!Ref", Text: id, Pos: s.Resource(id).Pos}
		add(s.Eval(s.Resource(id).Get("Properties")), s.Eval(reference))
	}
	return hooks
}

const hookType = "AWS::AutoScaling::LifecycleHook"

// hooksOf returns the LifecycleHook resources that name a group, by a reference or by its AutoScalingGroupName.
func (s *Scenario) hooksOf(group string) []string {
	if len(s.index.byType[hookType]) == 0 {
		return nil
	}
	return s.pointingAt(s.index.hooks(), groupKeys(group, s.groupName(group))...)
}

func (s *Scenario) hookTargets(id string) []string {
	if s.TypeOf(id) != hookType || !s.Creates(s.Resource(id)) {
		return nil
	}
	name := s.groupName(id)
	return groupKeys(s.referencedResource(name), name)
}

func (s *Scenario) groupName(id string) *document.Node {
	return s.follow(s.Resource(id), "Properties", "AutoScalingGroupName")
}

// groupKeys returns the keys that identify a group in the hooks relation: its logical id, and its name if it has one.
// The name gets a prefix, so that it can't be mistaken for a logical id.
func groupKeys(id string, name *document.Node) []string {
	if name == nil {
		return []string{id}
	}
	return []string{id, "name " + canonical(name)}
}

// findLaunchRule reports whether the template may have an EventBridge rule that receives the events of launch hooks.
func (t *Template) findLaunchRule() bool {
	return slices.ContainsFunc(t.Resources(), func(f document.Field) bool {
		text := canonical(f.Value)
		return strings.Contains(text, "Instance-launch Lifecycle Action") ||
			strings.Contains(text, "aws.autoscaling") && !strings.Contains(text, "detail-type")
	})
}

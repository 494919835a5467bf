package template

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// The types of resource that take part in a boot.
const (
	InstanceType      = "AWS::EC2::Instance"
	GroupType         = "AWS::AutoScaling::AutoScalingGroup"
	WaitConditionType = "AWS::CloudFormation::WaitCondition"
	HandleType        = "AWS::CloudFormation::WaitConditionHandle"
	StackType         = "AWS::CloudFormation::Stack"
	ProfileType       = "AWS::IAM::InstanceProfile"
	RoleType          = "AWS::IAM::Role"
)

// Boot is what a template says about one kind of instance. It may be gathered from several resources, such as a group
// and its launch template.
type Boot struct {
	// Resource is the instance or the group. It is the launch template itself if no resource, or more than one, uses
	// that template.
	Resource string
	// Launcher is the resource whose launch properties apply: Resource, or the launch template of an override.
	Launcher string
	UserData UserData
	// Metadata is as CloudFormation would serve it, or nil. MetadataOf is the resource that it comes from: the one that
	// was asked for, unless that has no Init block and a related resource does.
	Metadata   *document.Node
	MetadataOf string
}

// Boot returns the boot of an instance, a group, a launch template or a launch configuration.
// As with [Template.Metadata], what depends on missing inputs is marked Unknown.
func (t *Template) Boot(id string) (Boot, []initconfig.Diagnostic) {
	s := t.Default()
	b := Boot{Resource: id, MetadataOf: id}
	if users := s.LaunchedFrom(id); len(users) == 1 && !t.IsInstance(id) {
		b.Resource = users[0]
	}
	b.Launcher = b.Resource
	if slices.Contains(s.Overrides(b.Resource), id) {
		b.Launcher = id
	}
	related := []string{id, b.Resource, s.launchSource(b.Resource)}
	if i := slices.IndexFunc(related, t.hasInit); i >= 0 {
		b.MetadataOf = related[i]
	}
	b.UserData = s.UserData(id)
	b.Metadata = AsServed(s.Eval(t.Resource(b.MetadataOf).Get("Metadata")))
	return b, append(t.Diagnostics(), s.Problems...)
}

// UserData is an instance's UserData.
type UserData struct {
	// Text is what the instance gets, without the base64 around it. It is nil if there is none.
	Text *document.Node
	// Of is the resource in which it is written.
	Of string
	// Unencoded is true if the UserData lacks the Fn::Base64 that EC2 requires.
	Unencoded bool
}

// UserData returns a resource's UserData, or else that of its launch template or launch configuration.
func (s *Scenario) UserData(id string) UserData {
	written, of := s.launchProperty(id, "UserData")
	if written == nil {
		return UserData{}
	}
	if name, argument := function(written); name == "Fn::Base64" {
		text := s.Eval(argument)
		if text != nil && !text.IsScalar() {
			text = s.fail(written.Pos, name, "its argument has the wrong shape")
		}
		return UserData{Text: text, Of: of}
	}
	value := s.Eval(written)
	if !value.IsScalar() {
		return UserData{}
	}
	if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.Text), "")); err == nil {
		return UserData{Text: textAt(value.Pos, string(data)), Of: of}
	}
	known := ReplaceUnknown(value.Text, func(string) string { return "" })
	isEncoded := strings.HasPrefix(known, "{{resolve:") || !strings.ContainsAny(strings.TrimSpace(known), " #!-")
	return UserData{Text: value, Of: of, Unencoded: !isEncoded}
}

// Image returns the text that names a resource's AMI, or "". For an SSM parameter, that is the name in its Default.
// overridable is true if one parameter decides the image: ImageId is a plain Ref, outside any Fn::If.
func (s *Scenario) Image(id string) (image string, overridable bool) {
	written, of := s.launchProperty(id, "ImageId")
	value := s.Eval(written)
	if !value.IsScalar() {
		return "", false
	}
	image = ReplaceUnknown(value.Text, func(name string) string {
		if fallback := s.Parameter(name).Get("Default"); fallback != nil && s.usesDefault(name) {
			return fallback.Text
		}
		return Placeholder(name)
	})
	name, _ := function(written)
	return image, name == "Ref" && launchData(s.Resource(of)).Get("ImageId") == written
}

// LaunchProperty returns the computed value of an instance's property. It falls back to the launch template or launch
// configuration, and returns nil if neither has the property.
func (s *Scenario) LaunchProperty(id, key string) *document.Node {
	written, _ := s.launchProperty(id, key)
	return s.Eval(written)
}

// Profile returns the name or ARN of the instance profile that a resource launches with, or nil.
func (s *Scenario) Profile(id string) *document.Node {
	profile := s.LaunchProperty(id, "IamInstanceProfile")
	return cmp.Or(profile.Get("Name"), profile.Get("Arn"), profile)
}

// Property returns the computed value of a resource's property, or nil.
func (s *Scenario) Property(id, key string) *document.Node {
	return s.Eval(s.follow(s.Resource(id), "Properties", key))
}

// OfType returns the logical ids of the resources of a type that the stack creates.
func (s *Scenario) OfType(kind string) []string { return s.created(slices.Clone(s.index.byType[kind])) }

// created filters ids in place, keeping the resources that the stack creates.
func (s *Scenario) created(ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return !s.Creates(s.Resource(id)) })
}

// LaunchedFrom returns the resources whose instances are made from a launch template or a launch configuration.
func (s *Scenario) LaunchedFrom(source string) []string {
	return s.created(s.pointingAt(s.index.launchers(), source))
}

func (s *Scenario) launchSources(id string) []string {
	return append([]string{s.launchSource(id)}, s.Overrides(id)...)
}

// IsInstance reports whether a resource is a single instance.
func (t *Template) IsInstance(id string) bool { return t.TypeOf(id) == InstanceType }

// TypeOf returns a resource's Type, or "".
func (t *Template) TypeOf(id string) string {
	if kind := t.Resource(id).Get("Type"); kind != nil {
		return kind.Text
	}
	return ""
}

// launchData returns the object that holds a resource's UserData and ImageId, as it is written. It returns nil for
// other services and for custom resources, which have their own rules for properties with those names.
func launchData(resource *document.Node) *document.Node {
	types := []string{InstanceType, "AWS::EC2::LaunchTemplate", "AWS::AutoScaling::LaunchConfiguration"}
	if kind := resource.Get("Type"); kind != nil && !slices.Contains(types, kind.Text) {
		return nil
	}
	properties := resource.Get("Properties")
	if data := properties.Get("LaunchTemplateData"); data != nil {
		return data
	}
	return properties
}

// Launches reports whether a resource has its own ImageId or UserData.
func Launches(resource *document.Node) bool {
	return launchData(resource).Get("UserData") != nil || launchData(resource).Get("ImageId") != nil
}

// launchProperty returns a property as it is written, from the resource or else from its launch source. of is the
// resource that it was read from.
func (s *Scenario) launchProperty(id, key string) (written *document.Node, of string) {
	if written := s.follow(launchData(s.Resource(id)), key); written != nil {
		return written, id
	}
	source := s.launchSource(id)
	return s.follow(launchData(s.Resource(source)), key), source
}

// launchSource returns the launch template, launch configuration or instance that a resource copies, or "".
func (s *Scenario) launchSource(id string) string {
	properties := s.Resource(id).Get("Properties")
	specification := s.follow(properties, "LaunchTemplate")
	if specification == nil {
		specification = s.follow(properties, "MixedInstancesPolicy", "LaunchTemplate", "LaunchTemplateSpecification")
	}
	references := []*document.Node{s.follow(properties, "LaunchConfigurationName")}
	if s.TypeOf(id) == GroupType {
		references = append(references, s.follow(properties, "InstanceId"))
	}
	for _, reference := range references {
		if source := s.referencedResource(reference); source != "" && source != id {
			return source
		}
	}
	if source := s.specifiedTemplate(specification); source != id {
		return source
	}
	return ""
}

// specifiedTemplate returns the launch template that a LaunchTemplateSpecification names, or "".
func (s *Scenario) specifiedTemplate(specification *document.Node) string {
	name := s.follow(specification, "LaunchTemplateName")
	source := cmp.Or(s.referencedResource(s.follow(specification, "LaunchTemplateId")), s.referencedResource(name))
	if source != "" || name == nil {
		return source
	}
	return s.index.namedTemplates[canonical(name)]
}

// referencedResource returns the resource that a Ref or a GetAtt names, or "".
func (s *Scenario) referencedResource(n *document.Node) string {
	if n == nil {
		return ""
	}
	name, argument := function(n)
	if name != "Ref" && name != "Fn::GetAtt" {
		return ""
	}
	inputs := len(s.inputsUsed)
	target := s.Eval(argument)
	s.computesNames = s.computesNames || len(s.inputsUsed) > inputs
	if target != nil && len(target.Items) > 0 {
		target = target.Items[0]
	}
	if !target.IsScalar() {
		return ""
	}
	if id, _, _ := strings.Cut(target.Text, "."); s.Resource(id) != nil {
		return id
	}
	return ""
}

// follow returns the value at a path of keys as it is written, or nil. At each Fn::If on the way, it takes this
// scenario's side.
func (s *Scenario) follow(n *document.Node, keys ...string) *document.Node {
	if n == nil {
		return nil
	}
	name, argument := function(n)
	if name == "Ref" && argument.Text == "AWS::NoValue" {
		return nil
	}
	if name == "Fn::If" && len(argument.Items) == 3 {
		if t := s.takeBranch(argument.Items[0].Text, n.Pos); len(t.missing) == 0 && t.holds {
			return s.follow(argument.Items[1], keys...)
		} else if len(t.missing) == 0 {
			return s.follow(argument.Items[2], keys...)
		}
	}
	if len(keys) == 0 {
		return n
	}
	return s.follow(n.Get(keys[0]), keys[1:]...)
}

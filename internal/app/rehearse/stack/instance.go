package stack

import (
	"cmp"
	"slices"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// PrivateAddress is the IP address of every instance in a rehearsal. It is loopback, so that a service can listen on
// it.
const PrivateAddress = "127.0.0.1"

// Instance is what IMDS and Auto Scaling know of the instance.
type Instance struct {
	Type string `json:"type"`
	// Role is empty for an instance without a profile.
	Role           string `json:"role"`
	TokensRequired bool   `json:"tokensRequired"`
	// Tags are nil unless IMDS serves them.
	Tags    map[string]string `json:"tags"`
	InGroup bool              `json:"inGroup"`
	// LaunchHooks are all of the group's launch hooks. OwnHooks are the ones that the instance itself must complete.
	LaunchHooks []string `json:"launchHooks"`
	OwnHooks    []string `json:"-"`
	// Image is the instance's AMI. It is the zero value unless that is a stock image.
	Image awsname.StockImage `json:"-"`
}

func instance(s, given *template.Scenario, boot template.Boot) Instance {
	id := boot.Resource
	options := s.LaunchProperty(boot.Launcher, "MetadataOptions")
	i := Instance{
		Type:           cmp.Or(text(s.LaunchProperty(boot.Launcher, "InstanceType")), "m1.small"),
		Role:           role(s, boot),
		TokensRequired: text(options.Get("HttpTokens")) == "required",
		InGroup:        s.TypeOf(id) == template.GroupType,
	}
	image, _ := given.Image(boot.Launcher)
	i.Image, _ = awsname.IdentifyImage(image)
	for _, hook := range s.LaunchHooks(id) {
		i.LaunchHooks = append(i.LaunchHooks, hook.Name)
		if hook.ForInstance {
			i.OwnHooks = append(i.OwnHooks, hook.Name)
		}
	}
	if text(options.Get("InstanceMetadataTags")) == "enabled" {
		i.Tags = map[string]string{
			"aws:cloudformation:stack-name": reference(s, "AWS::StackName"),
			"aws:cloudformation:stack-id":   reference(s, "AWS::StackId"),
			"aws:cloudformation:logical-id": id,
		}
		for _, tag := range items(s.Property(id, "Tags")) {
			i.Tags[text(tag.Get("Key"))] = text(tag.Get("Value"))
		}
	}
	return i
}

// role returns the name of the instance's role, or "" if it has no profile. If the profile is not in the template, role
// uses the roleName in the Metadata's Authentication, or else a made-up name.
func role(s *template.Scenario, boot template.Boot) string {
	profile := s.Profile(boot.Launcher)
	if profile == nil {
		return ""
	}
	for _, id := range s.OfType(template.ProfileType) {
		roles := items(s.Property(id, "Roles"))
		if len(roles) > 0 && (text(profile) == reference(s, id) || slices.Contains(profile.Unknown, id+".Arn")) {
			return text(roles[0])
		}
	}
	for _, f := range boot.Metadata.Get("AWS::CloudFormation::Authentication").Members() {
		if name := text(f.Value.Get("roleName")); name != "" {
			return name
		}
	}
	return fakeaws.Role
}

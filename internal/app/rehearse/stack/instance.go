package stack

import (
	"cmp"
	"slices"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// PrivateAddress is given for any instance. It is loopback, so that a service can listen on it.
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
	// LaunchHooks hold the instance. Of those, it must itself answer the OwnHooks.
	LaunchHooks []string `json:"launchHooks"`
	OwnHooks    []string `json:"-"`
	// Image is its AMI, if that is a stock one.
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

// role goes by the Metadata's own word where the profile is not in the template.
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

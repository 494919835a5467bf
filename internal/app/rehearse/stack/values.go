package stack

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

const (
	// BucketType is the type of a bucket among the Resources.
	BucketType = "AWS::S3::Bucket"
	secretType = "AWS::SecretsManager::Secret"
	// maxRounds limits the length of a chain of made-up values that depend on each other.
	maxRounds = 8
)

// ARN returns the stack's id.
func (in Inputs) ARN() string {
	return in.arn("cloudformation", "stack/"+in.Name+"/00000000-0000-4000-8000-000000000000")
}

func (in Inputs) arn(service, resource string) string {
	partition := awsname.PartitionName(in.Region)
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", partition, service, in.Region, fakeaws.Account, resource)
}

func (in Inputs) forTemplate(values map[string]string) template.Inputs {
	return template.Inputs{Stack: in.ARN(), Region: in.Region, Values: values}
}

// withValues returns the template with made-up values where none was supplied: for every parameter without a usable
// default, for every resource's Ref, and for anything else that is unknown in the nodes that parts returns.
func (l level) withValues(parts func(*template.Template) []*document.Node) (t *template.Template, err error) {
	values := map[string]string{}
	for _, f := range l.Root.Get("Parameters").Members() {
		if f.Value.Get("Default") == nil || template.IsInSSM(f.Value) {
			values[f.Key] = parameterValue(f)
		}
	}
	maps.Copy(values, l.Values)
	for range maxRounds {
		if t, err = template.New(l.Root, l.forTemplate(values)); err != nil {
			return nil, err
		}
		before := maps.Clone(values)
		for _, f := range t.Resources() {
			values[f.Key] = l.physicalID(t.Default(), f.Key)
		}
		for _, name := range template.UnknownsIn(parts(t)...) {
			if _, known := values[name]; !known && !strings.HasPrefix(name, "Fn::") {
				values[name] = l.attribute(name)
			}
		}
		maps.Copy(values, l.Values)
		if maps.Equal(before, values) {
			break
		}
	}
	return t, nil
}

func parameterValue(parameter document.Field) string {
	if allowed := items(parameter.Value.Get("AllowedValues")); len(allowed) > 0 {
		return allowed[0].Text
	}
	if strings.Contains(text(parameter.Value.Get("Type")), "Number") {
		return cmp.Or(text(parameter.Value.Get("MinValue")), "1")
	}
	return plainName(parameter.Key)
}

// physicalID makes up the result of a Ref to a resource.
func (l level) physicalID(s *template.Scenario, id string) string {
	named := func(property, fallback string) string { return cmp.Or(text(s.Property(id, property)), fallback) }
	switch s.TypeOf(id) {
	case template.InstanceType:
		return fakeaws.InstanceID
	case template.GroupType:
		return fakeaws.Group
	case template.HandleType:
		return fakeaws.HandleURL(l.key(id))
	case secretType:
		return l.arn("secretsmanager", "secret:"+named("Name", id))
	case "AWS::SecretsManager::SecretTargetAttachment":
		return named("SecretId", id)
	case "AWS::SSM::Parameter":
		return named("Name", id)
	case BucketType:
		return named("BucketName", plainName(id))
	case template.RoleType:
		return named("RoleName", id)
	}
	return plainName(id)
}

// attribute makes up the value of an Fn::GetAtt or an import.
func (in Inputs) attribute(name string) string {
	resource, attribute, _ := strings.Cut(name, ".")
	switch {
	case strings.HasSuffix(attribute, "Port"):
		return "1024"
	case strings.HasSuffix(attribute, "Ip"):
		return PrivateAddress
	case attribute == "Arn":
		return in.arn("rehearsal", resource)
	case attribute == "DomainName", attribute == "RegionalDomainName":
		return plainName(resource) + ".s3." + awsname.Domain(in.Region)
	}
	return plainName(name)
}

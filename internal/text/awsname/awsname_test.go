package awsname

import "testing"

func TestPartitions(t *testing.T) {
	for _, c := range []struct{ region, name, domain string }{
		{"eu-west-1", "aws", "amazonaws.com"},
		{"us-gov-west-1", "aws-us-gov", "amazonaws.com"},
		{"cn-north-1", "aws-cn", "amazonaws.com.cn"},
		{"us-iso-east-1", "aws-iso", "c2s.ic.gov"},
		{"us-isob-east-1", "aws-iso-b", "sc2s.sgov.gov"},
		{"eusc-de-east-1", "aws-eusc", "amazonaws.eu"},
	} {
		if PartitionName(c.region) != c.name || Domain(c.region) != c.domain {
			t.Errorf("%s is in %s, at %s", c.region, PartitionName(c.region), Domain(c.region))
		}
		host := "my-queue-name.sqs." + c.region + "." + c.domain
		if got := RegionOfHost(host); got != c.region {
			t.Errorf("the region of %s is %q", host, got)
		}
		if rest, ok := CutDomain(host); !ok || rest+"."+c.domain != host {
			t.Errorf("%s without its domain is %q", host, rest)
		}
	}
	if _, ok := CutDomain("notamazonaws.com"); ok {
		t.Error("a look-alike is taken for AWS's domain")
	}
}

func TestStackName(t *testing.T) {
	for _, stack := range []string{"demo", "arn:aws-cn:cloudformation:cn-north-1:1:stack/demo/id"} {
		if got := StackName(stack); got != "demo" {
			t.Errorf("%s: got %q", stack, got)
		}
	}
}

// Package awsname interprets AWS's names: partitions and their domains, regions, stack ARNs and stock images.
package awsname

import (
	"slices"
	"strings"
)

type partition struct{ regionPrefix, name, domain string }

// partitions lists AWS's partitions. The last entry matches every region that the others don't.
func partitions() []partition {
	return []partition{
		{"cn-", "aws-cn", "amazonaws.com.cn"},
		{"eusc-", "aws-eusc", "amazonaws.eu"},
		{"us-gov-", "aws-us-gov", "amazonaws.com"},
		{"us-iso-", "aws-iso", "c2s.ic.gov"},
		{"us-isob-", "aws-iso-b", "sc2s.sgov.gov"},
		{"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"},
		{"us-isof-", "aws-iso-f", "csp.hci.ic.gov"},
		{"", "aws", "amazonaws.com"},
	}
}

func partitionOf(region string) partition {
	all := partitions()
	return all[slices.IndexFunc(all, func(p partition) bool { return strings.HasPrefix(region, p.regionPrefix) })]
}

// Domain returns the domain of a region's endpoints.
func Domain(region string) string { return partitionOf(region).domain }

// PartitionName returns the name of a region's partition as it appears in ARNs, such as "aws-cn".
func PartitionName(region string) string { return partitionOf(region).name }

// CutDomain returns host without its AWS domain, and reports whether it had one.
func CutDomain(host string) (string, bool) {
	for _, p := range partitions() {
		if rest, found := strings.CutSuffix(host, "."+p.domain); found {
			return rest, true
		}
	}
	return host, false
}

// IsRegion reports whether s is spelled like a region: us-east-1, us-gov-west-1, eusc-de-east-1.
func IsRegion(s string) bool {
	parts := strings.Split(s, "-")
	if len(parts) < 3 || len(parts) > 4 || len(parts[0]) != 2 && parts[0] != "eusc" {
		return false
	}
	for i, part := range parts {
		allowed := "abcdefghijklmnopqrstuvwxyz"
		if i == len(parts)-1 {
			allowed = "0123456789"
		}
		if part == "" || strings.Trim(part, allowed) != "" {
			return false
		}
	}
	return true
}

// RegionOfHost returns the first label of a host name that looks like a region, or "" if there is none.
func RegionOfHost(host string) string {
	for label := range strings.SplitSeq(host, ".") {
		if IsRegion(label) {
			return label
		}
	}
	return ""
}

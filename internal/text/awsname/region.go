// Package awsname knows the domains of AWS's partitions, and how regions are spelled in host names.
package awsname

import (
	"slices"
	"strings"
)

type partition struct{ regionPrefix, name, domain string }

// partitions ends with the one that takes every other region.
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

// Name returns the partition as ARNs spell it.
func Name(region string) string { return partitionOf(region).name }

// CutDomain returns host without its AWS domain, if it has one.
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

// RegionOfHost returns the region that a host name holds, if any.
func RegionOfHost(host string) string {
	for label := range strings.SplitSeq(host, ".") {
		if IsRegion(label) {
			return label
		}
	}
	return ""
}

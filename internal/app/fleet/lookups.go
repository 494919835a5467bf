package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/aws/autoscaling"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/state/revision"
)

// This file has a Reader's lookups in CloudFormation and Auto Scaling. They are optional: a failure is only a warning.

const lookupLimit = 20 * time.Second

// newestRollout returns the name of the stack's current rollout. It asks CloudFormation, because S3 doesn't show an
// update that no host has polled for yet, and a wait would end before that rollout began. If the lookup fails, it
// returns the newest name in begun or in the hosts' records.
func (r *Reader) newestRollout(ctx context.Context, d *Deployment, begun []string) string {
	resource, err := r.describe(ctx, d)
	if err == nil {
		target := initconfig.Linux
		if len(d.Hosts) > 0 && d.Hosts[0].Windows {
			target = initconfig.Windows
		}
		update := metadata.UpdateOf(resource)
		d.stackIsBusy = update.InProgress()
		return RolloutName(update, metadata.RevisionOn(target, resource.Metadata, d.ConfigSets).ID)
	}
	r.WarnOnce("an update that no host has seen yet is not shown: %v", err)
	newest := slices.Max(append([]string{""}, begun...))
	for _, host := range d.Hosts {
		newest = max(newest, host.Rollout)
	}
	return newest
}

func (r *Reader) describe(ctx context.Context, d *Deployment) (cfn.Resource, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	signer := r.signer
	if len(d.Hosts) > 0 {
		signer.Region = cmp.Or(d.Hosts[0].Region, signer.Region)
	}
	client, err := cfn.New(cfn.Options{Stack: d.Stack, Region: signer.Region}, r.HTTP, r.IMDS, r.Log)
	if err != nil {
		return cfn.Resource{}, err
	}
	client.SignWith(signer)
	return client.Describe(ctx, d.Resource)
}

// compareWithGroups drops the hosts that have left their Auto Scaling group, and lists in d.Missing the members that
// have no record.
func (r *Reader) compareWithGroups(ctx context.Context, d *Deployment) {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	type group struct{ region, name string }
	var groups []group
	for _, host := range d.Hosts {
		if g := (group{host.Region, host.Group}); g.name != "" && !slices.Contains(groups, g) {
			groups = append(groups, g)
		}
	}
	client := autoscaling.Client{Instance: r.IMDS, Credentials: r.signer.Credentials, Transport: r.HTTP, Log: r.Log}
	for _, g := range groups {
		members, err := client.Members(ctx, cmp.Or(g.region, r.signer.Region), g.name)
		if err != nil {
			r.WarnOnce("instances that have left group %s are shown too: %v", g.name, err)
			continue
		}
		d.Hosts = slices.DeleteFunc(d.Hosts, func(host revision.Outcome) bool {
			return group{host.Region, host.Group} == g && !slices.Contains(members, host.Instance)
		})
		for _, member := range members {
			if !slices.ContainsFunc(d.Hosts, func(host revision.Outcome) bool { return host.Instance == member }) {
				d.Missing = append(d.Missing, member)
			}
		}
	}
	slices.Sort(d.Missing)
}

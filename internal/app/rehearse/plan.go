//go:build unix

package rehearse

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/sys/container"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

var (
	bucketName    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	writtenBucket = regexp.MustCompile(`(?i)(?:fleet|report.to)\W{1,4}s3://([\w.-]+)`)
	anyURL        = regexp.MustCompile(`(?:https?|s3)://[\w.-]+(?:/[\w.-]+)?`)
)

// plan returns the guest's plan, and the mounts for the --s3 directories.
func (r *Rehearsal) plan() (guest.Plan, []container.Mount, error) {
	s := r.created
	plan := guest.Plan{
		Stack: s.Name, Parents: s.Parents, Region: s.Region, Instance: s.Instance, UserData: []byte(s.UserData),
		Buckets: map[string]bool{}, Offline: r.Offline, QuietPeriod: r.QuietPeriod,
	}
	plan.ShIsBash = managerOf(s) == "yum"
	if r.Root != "" && !r.Offline {
		plan.Nameserver = container.Nameserver
	}
	assets, err := os.ReadDir(r.work.shared(guest.BucketsDir))
	if err != nil {
		return plan, nil, err
	}
	for _, bucket := range assets {
		plan.Buckets[bucket.Name()] = false
	}
	var mounts []container.Mount
	for name, dir := range r.Buckets {
		name = cmp.Or(s.PhysicalID(name), name)
		mount, err := r.mountBucket(name, dir)
		if err != nil {
			return plan, nil, fmt.Errorf("--s3 %s: %w", name, err)
		}
		plan.Buckets[name] = true
		mounts = append(mounts, mount)
	}
	for _, name := range r.ownBuckets() {
		if _, served := plan.Buckets[name]; !served {
			plan.Buckets[name] = true
			plan.EmptyBuckets = append(plan.EmptyBuckets, name)
		}
	}
	plan.Hosts = r.hosts(plan)
	return plan, mounts, nil
}

func (r *Rehearsal) stacks() []*stack.Stack {
	if r.updated == nil {
		return []*stack.Stack{r.created}
	}
	return []*stack.Stack{r.created, r.updated}
}

// ownBuckets returns the buckets that start empty: those that a template creates, and those that our helpers write to.
func (r *Rehearsal) ownBuckets() []string {
	var names []string
	for _, s := range r.stacks() {
		for _, resource := range s.Resources {
			if resource.Type == stack.BucketType {
				names = append(names, resource.PhysicalID)
			}
		}
		for _, match := range writtenBucket.FindAllStringSubmatch(s.Text(), -1) {
			names = append(names, match[1])
		}
	}
	return names
}

func (r *Rehearsal) mountBucket(name, dir string) (container.Mount, error) {
	if !bucketName.MatchString(name) {
		return container.Mount{}, fmt.Errorf("that is neither a bucket's name nor a resource of %s", r.Template)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return container.Mount{}, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return container.Mount{}, err
	}
	mount := container.Mount{From: dir, To: path.Join(guest.Dir, guest.BucketsDir, name)}
	return mount, makeDir(r.work.shared(guest.BucketsDir, name))
}

// hosts returns the host names that the stand-in answers for. Buckets that it doesn't serve get a warning, and are left
// to the real network, as they are often public.
func (r *Rehearsal) hosts(plan guest.Plan) []string {
	regional := plan.Region + "." + awsname.Domain(plan.Region)
	hosts := []string{fakeaws.HandleHost}
	for _, service := range []string{"cloudformation", "ssm", "secretsmanager", "autoscaling", "logs"} {
		hosts = append(hosts, service+"."+regional)
	}
	for bucket := range plan.Buckets {
		hosts = append(hosts, bucket+".s3."+regional, bucket+".s3."+awsname.Domain(plan.Region))
		if strings.Contains(bucket, ".") { // clients then put the bucket in the path
			hosts = append(hosts, "s3."+regional)
		}
	}
	var text string
	for _, s := range r.stacks() {
		text += s.Text() + "\n"
	}
	others := map[string]bool{}
	for _, found := range anyURL.FindAllString(text, -1) {
		u, _ := url.Parse(found + "/") // the pattern lets nothing else through
		object, inS3 := s3.Parse(u)
		_, served := plan.Buckets[object.Bucket]
		switch {
		case !inS3, u.Host == fakeaws.HandleHost:
		case !served:
			others[object.Bucket] = true
		case u.Scheme == "s3":
		case slices.Contains(plan.EmptyBuckets, object.Bucket) && !strings.HasPrefix(u.Host, object.Bucket+"."):
			// A path-style URL. Public buckets share its host name, and this bucket has nothing to fetch.
		default:
			hosts = append(hosts, u.Host)
		}
	}
	for _, bucket := range slices.Sorted(maps.Keys(others)) {
		r.warnings = append(r.warnings, fmt.Sprintf("the bucket %s has no stand-in, so it can be read only "+
			"if it is public and the host is online; give it one with --s3 %[1]s=DIR", bucket))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

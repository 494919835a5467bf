//go:build unix

package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/cdk"
	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/sys/input"
)

const (
	defaultStack  = "rehearsal"
	defaultRegion = "us-east-1"
)

// deploy loads and checks the template, and the update's template if there is one. It reads both before anything boots,
// so that a mistake in the second is found without waiting for a boot.
func (r *Rehearsal) deploy(ctx context.Context) (err error) {
	in := stack.Inputs{Name: r.Stack, Region: r.Region, Resource: r.Resource, Values: r.Parameters}
	if r.created, err = r.load(ctx, r.Template, in); err != nil {
		return err
	}
	if r.bootFaults, err = r.check(r.created); err != nil {
		return err
	}
	if others := strings.Join(r.created.PassedOver, ", "); others != "" {
		r.warnings = append(r.warnings, "this verdict leaves other boots out; -r chooses them: "+others)
	}
	if r.Update == "" && len(r.NewParameters) == 0 {
		return nil
	}
	in.Name = r.created.Name
	if parents := r.created.Parents; len(parents) > 0 {
		in.Name = parents[len(parents)-1]
	}
	in.Resource = r.created.Path
	in.Region = r.created.Region
	in.Values = map[string]string{}
	maps.Copy(in.Values, r.Parameters)
	maps.Copy(in.Values, r.NewParameters)
	if r.updated, err = r.load(ctx, cmp.Or(r.Update, r.Template), in); err != nil {
		return err
	}
	r.updateFaults, err = r.check(r.updated)
	return err
}

func (r *Rehearsal) load(ctx context.Context, path string, in stack.Inputs) (*stack.Stack, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		assembled, err := cdk.Choose(path, in.Name)
		if err != nil {
			return nil, err
		}
		path = assembled.Template
		in.Name = assembled.Name
		in.Region = cmp.Or(assembled.Region, in.Region, defaultRegion)
		sources, err := assembled.Publish(r.work.shared(guest.BucketsDir), fakeaws.Account, in.Region)
		if err != nil {
			return nil, err
		}
		r.assetSources = sources
	}
	source, err := readTemplate(ctx, path)
	if err != nil {
		return nil, err
	}
	in.Name = cmp.Or(in.Name, defaultStack)
	in.Region = cmp.Or(in.Region, defaultRegion)
	in.Open = func(location, from string) (stack.Source, error) {
		path, err := r.locate(location, from)
		if err != nil {
			return stack.Source{}, err
		}
		return readTemplate(ctx, path)
	}
	return stack.New(source, in)
}

func readTemplate(ctx context.Context, path string) (stack.Source, error) {
	root, data, err := input.Document(ctx, path)
	return stack.Source{Path: path, Root: root, Data: data}, err
}

// locate returns the local file for a nested stack's TemplateURL. location is either a path, absolute or relative to
// the template at from, as `aws cloudformation package` accepts it, or an S3 object among CDK's assets or in an --s3
// directory.
func (r *Rehearsal) locate(location, from string) (string, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme == "" {
		if filepath.IsAbs(location) {
			return location, nil
		}
		return filepath.Join(filepath.Dir(from), location), nil
	}
	object, inS3 := s3.Parse(u)
	if !inS3 || !filepath.IsLocal(object.Key) {
		return "", fmt.Errorf("%s is neither a path nor an object in S3", location)
	}
	if dir, given := r.Buckets[object.Bucket]; given {
		return filepath.Join(dir, object.Key), nil
	}
	asset := r.work.shared(guest.BucketsDir, object.Bucket, object.Key)
	if _, err := os.Stat(asset); err != nil {
		return "", fmt.Errorf("its template is at %s; give --s3 %s=DIR", location, object.Bucket)
	}
	return cmp.Or(r.assetSources[asset], asset), nil
}

// publishStage gives stage the next number, and writes it to the file that the guest watches.
func (r *Rehearsal) publishStage(stage guest.Stage) error {
	stage.Number = r.stage.Number + 1
	r.stage = stage
	return r.work.write(guest.StageFile, stage)
}

// stageOf returns a stage in which the resources in waits are being created, and all the others have the given status.
func (r *Rehearsal) stageOf(s *stack.Stack, status string, waits []stack.Wait) guest.Stage {
	stage := guest.Stage{Resources: s.Resources, Status: status, Secrets: []map[string]string{s.Secrets, r.Secrets}}
	stage.Services = s.Services()
	for _, w := range waits {
		stage.Creating = append(stage.Creating, w.Resource)
	}
	return stage
}

// creationStage returns the state of the stack during the boot.
func (r *Rehearsal) creationStage() guest.Stage {
	return r.stageOf(r.created, "CREATE_COMPLETE", r.created.Waits)
}

// updateTimes maps each resource whose Metadata the update changes to the current time.
func (r *Rehearsal) updateTimes() map[string]time.Time {
	times := map[string]time.Time{}
	for _, resources := range []map[string]stack.Resource{r.created.Resources, r.updated.Resources} {
		for id := range resources {
			if r.created.Resources[id].Metadata != r.updated.Resources[id].Metadata {
				times[id] = time.Now()
			}
		}
	}
	return times
}

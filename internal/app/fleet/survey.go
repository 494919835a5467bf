package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
)

const parallelReads = 32

// Reader inspects a fleet for an operator, with the operator's own credentials.
type Reader struct {
	*session.Session
	signer cfn.Signer
	client *s3.Client
	prefix s3.Object
}

// NewReader returns a Reader for everything below a fleet's location.
func NewReader(ctx context.Context, s *session.Session, location string) (*Reader, error) {
	prefix, err := ParseLocation(location)
	if err != nil {
		return nil, err
	}
	signer, err := s.OperatorSigner(ctx)
	if err != nil {
		return nil, err
	}
	prefix.Region = cmp.Or(prefix.Region, signer.Region)
	client := &s3.Client{Transport: s.HTTP, Credentials: signer.Credentials}
	return &Reader{Session: s, signer: signer, client: client, prefix: prefix}, nil
}

// listing holds the names of the objects in one [Folder], without ".json".
type listing struct {
	*Folder
	key             revision.Key
	hosts, rollouts []string
}

// Survey returns the state of each folder's hosts. A record that can't be read doesn't hide the others.
func (r *Reader) Survey(ctx context.Context) (Survey, error) {
	listings, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	var survey Survey
	for _, l := range listings {
		deployment, err := r.read(ctx, l)
		if err != nil {
			return nil, err
		}
		survey = append(survey, deployment)
	}
	return survey, nil
}

// list returns a listing of each folder below the prefix, which may be that of one stack or one resource. It skips
// unrelated objects, such as failure reports.
func (r *Reader) list(ctx context.Context) ([]*listing, error) {
	names, err := r.client.List(ctx, r.prefix)
	if err != nil {
		return nil, err
	}
	byFolder := map[string]*listing{}
	for _, name := range names {
		whole, isJSON := strings.CutSuffix(r.prefix.Below(name).Key, ".json")
		parts := strings.Split(whole, "/")
		n := len(parts)
		if !isJSON || n < 5 || parts[n-2] != hostsDir && parts[n-2] != rolloutsDir {
			continue
		}
		place := r.prefix
		place.Key = strings.Join(parts[:n-2], "/")
		key := revision.Key{Stack: parts[n-5], Resource: parts[n-4], ConfigSets: hupconf.ParseConfigSets(parts[n-3])}
		l := cmp.Or(byFolder[place.Key], &listing{Folder: &Folder{r.client, place}, key: key})
		byFolder[place.Key] = l
		if parts[n-2] == hostsDir {
			l.hosts = append(l.hosts, parts[n-1])
		} else {
			l.rollouts = append(l.rollouts, parts[n-1])
		}
	}
	byKey := func(a, b *listing) int { return cmp.Compare(a.place.Key, b.place.Key) }
	return slices.SortedFunc(maps.Values(byFolder), byKey), nil
}

// read returns the deployment in one folder. It asks Auto Scaling last, so that the answer includes every instance
// whose record was read.
func (r *Reader) read(ctx context.Context, l *listing) (*Deployment, error) {
	d := &Deployment{Key: l.key, folder: l.Folder}
	if err := d.readHosts(ctx, l.hosts); err != nil {
		return nil, err
	}
	d.Name = r.newestRollout(ctx, d, l.rollouts)
	_, d.Revision, _ = strings.Cut(d.Name, "-")
	rollout, now, err := l.readRollout(ctx, d.Name)
	if err != nil {
		return nil, err
	}
	r.compareWithGroups(ctx, d)
	d.conclude(rollout, now)
	return d, nil
}

func (d *Deployment) readHosts(ctx context.Context, instances []string) error {
	outcomes := make([]revision.Outcome, len(instances))
	errs := make([]error, len(instances))
	var readers errgroup.Group
	readers.SetLimit(parallelReads)
	for i, instance := range instances {
		readers.Go(func() error {
			outcomes[i], errs[i] = d.folder.readHost(ctx, instance)
			return context.Cause(ctx)
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for i, err := range errs {
		if err == nil {
			d.Hosts = append(d.Hosts, outcomes[i])
		} else if s3.StatusOf(err) != http.StatusNotFound { // a 404 is a record deleted since the listing
			d.Unreadable = append(d.Unreadable, err.Error())
		}
	}
	return nil
}

func (f *Folder) readHost(ctx context.Context, instance string) (revision.Outcome, error) {
	object := f.object(hostsDir, instance)
	content, err := f.client.Get(ctx, object)
	if err != nil {
		return revision.Outcome{}, fmt.Errorf("cannot read %s: %w", object.Location(), err)
	}
	outcome, err := stored.Decode[revision.Outcome](object.Location(), content.Body, formatVersion)
	known := []revision.Status{revision.Succeeded, revision.Failed, revision.Held}
	if err == nil && (outcome.Instance == "" || !slices.Contains(known, outcome.Status)) {
		err = errors.New(object.Location() + " is not a host's record")
	}
	outcome.Version = 0
	return outcome, err
}

// readRollout returns a rollout and S3's time. Both are zero if no host has begun the rollout.
func (f *Folder) readRollout(ctx context.Context, name string) (Rollout, time.Time, error) {
	object := f.object(rolloutsDir, name)
	content, err := f.client.Get(ctx, object)
	if s3.StatusOf(err) == http.StatusNotFound {
		return Rollout{}, time.Time{}, nil
	}
	if err != nil {
		return Rollout{}, time.Time{}, fmt.Errorf("cannot read %s: %w", object.Location(), err)
	}
	rollout, err := decodeRollout(object, content)
	return rollout, content.ReadAt, err
}

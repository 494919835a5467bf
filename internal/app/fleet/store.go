package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
)

const (
	hostsDir    = "hosts"
	rolloutsDir = "rollouts"

	// requestLimit is the timeout of one try. outageLimit is the timeout of an operation, including all its retries.
	requestLimit = 5 * time.Second
	outageLimit  = 15 * time.Second
)

// ErrUnusable is wrapped by the error of an operation that S3 failed or refused on every try.
var ErrUnusable = errors.New("cannot use")

// Folder is the S3 folder shared by the hosts that apply the same configSets of one resource. It is safe for concurrent
// use.
type Folder struct {
	client *s3.Client
	place  s3.Object
}

// ParseLocation parses a fleet's location, such as s3://bucket/prefix/.
func ParseLocation(location string) (s3.Object, error) {
	prefix, ok := s3.ParseFolder(location)
	if !ok {
		return prefix, errors.New("a fleet's place must look like s3://bucket/prefix/")
	}
	return prefix, nil
}

// Open returns the folder for key below the fleet's location, without contacting S3. Requests are signed with the
// credentials that the session's flags name, or else with the instance's role.
func Open(ctx context.Context, s *session.Session, location string, key revision.Key) (*Folder, error) {
	prefix, err := ParseLocation(location)
	if err != nil {
		return nil, err
	}
	rt, err := s.HTTP.Via(s.AWS.Proxies)
	if err != nil {
		return nil, err
	}
	signer, err := s.AWS.Signer(ctx, s.IMDS)
	if err != nil {
		return nil, err
	}
	prefix.Region = cmp.Or(prefix.Region, signer.Region)
	name := path.Join(key.Stack, key.Resource) + "/" + hupconf.FormatConfigSets(key.ConfigSets)
	return &Folder{&s3.Client{Transport: rt, Credentials: signer.Credentials}, prefix.Below(name)}, nil
}

func (f *Folder) object(dir, name string) s3.Object { return f.place.Below(dir + "/" + name + ".json") }

// Report replaces the record of the instance that the outcome names.
func (f *Folder) Report(ctx context.Context, outcome revision.Outcome) error {
	outcome.Version = formatVersion
	body, _ := json.Marshal(outcome) // plain fields can't fail
	object := f.object(hostsDir, outcome.Instance)
	return retryS3(ctx, object, func(ctx context.Context) error { return f.client.Put(ctx, object, body) })
}

// HaltOf returns the named rollout's halt, or nil if it is not halted. It creates the rollout if that doesn't exist.
func (f *Folder) HaltOf(ctx context.Context, name string) (*Halt, error) {
	rollout, err := f.change(ctx, name, func(*Rollout, time.Time) bool { return false })
	return rollout.Halt, err
}

// change does a read-modify-write of a rollout, creating it if necessary. It calls edit with the rollout and S3's time.
// If edit returns true, change writes the rollout conditionally, and starts over if another write came first. It
// returns the rollout as it was last read or written.
//
// It also starts over if the reply to a write is lost, so edit must be safe to apply twice.
func (f *Folder) change(ctx context.Context, name string, edit func(*Rollout, time.Time) bool) (Rollout, error) {
	object := f.object(rolloutsDir, name)
	var rollout Rollout
	err := retryS3(ctx, object, func(ctx context.Context) error {
		content, err := f.getOrCreate(ctx, object)
		if err != nil {
			return err
		}
		if rollout, err = decodeRollout(object, content); err != nil || !edit(&rollout, content.ReadAt) {
			return err
		}
		rollout.Serial++
		return f.putRollout(ctx, object, content.ETag, rollout)
	})
	if err != nil {
		return Rollout{}, err
	}
	return rollout, nil
}

// getOrCreate reads a rollout's object, and first creates it if it is missing. A 403 counts as missing, because that is
// how S3 answers a role without s3:ListBucket. The new rollout is written empty and then read back, so that a role that
// can write but not read never gets a turn that it can't end.
func (f *Folder) getOrCreate(ctx context.Context, object s3.Object) (s3.Content, error) {
	content, err := f.client.Get(ctx, object)
	if status := s3.StatusOf(err); status != http.StatusNotFound && status != http.StatusForbidden {
		return content, err
	}
	err = f.putRollout(ctx, object, "", Rollout{Version: formatVersion})
	if err != nil && !errors.Is(err, s3.ErrConflict) {
		return s3.Content{}, err
	}
	return f.client.Get(ctx, object)
}

func (f *Folder) putRollout(ctx context.Context, object s3.Object, etag string, rollout Rollout) error {
	body, _ := json.Marshal(rollout) // plain fields can't fail
	return f.client.PutIf(ctx, object, etag, body)
}

func decodeRollout(object s3.Object, content s3.Content) (Rollout, error) {
	if content.ETag == "" || content.ReadAt.IsZero() {
		return Rollout{}, errors.New("the reply lacks S3's ETag or Date; is a proxy in the way?")
	}
	return stored.Decode[Rollout](object.Location(), content.Body, formatVersion)
}

// retryS3 calls try until it succeeds or outageLimit has passed. It retries even "access denied", because the stack
// update may only just have given the role its permission. It doesn't retry an unreadable object or a missing role.
func retryS3(ctx context.Context, object s3.Object, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, outageLimit, fmt.Errorf("no success in %v", outageLimit))
	defer cancel()
	policy := retry.Policy{Tries: math.MaxInt, First: 100 * time.Millisecond, Max: 2 * time.Second}
	err := policy.Do(ctx, func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, requestLimit, errors.New("no answer"))
		defer cancel()
		err := try(ctx)
		if err == nil || isUnreadable(err) || errors.Is(err, imds.ErrNoRole) {
			return err
		}
		return retry.Again(err)
	})
	if err != nil && !isUnreadable(err) { // such an error names the object already
		return fmt.Errorf("%w %s: %w", ErrUnusable, object.Location(), err)
	}
	return err
}

func isUnreadable(err error) bool { return errors.Is(err, stored.ErrDamaged) || stored.IsNewer(err) }

// IsLasting reports whether an error from a [Folder] will last until a person fixes its cause, unlike an outage.
func IsLasting(err error) bool {
	status := s3.StatusOf(err)
	return status == http.StatusForbidden || status == http.StatusNotFound ||
		isUnreadable(err) || errors.Is(err, imds.ErrNoRole)
}

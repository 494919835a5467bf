package guest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

func startStandIn(plan Plan) (*fakeaws.Server, error) {
	s, err := fakeaws.Listen(imdsListener, plainListener, tlsListener)
	if err != nil {
		return nil, err
	}
	s.Change(func(c *fakeaws.Config) { *c = standInConfig(plan) })
	if err := serveBuckets(s); err != nil {
		return nil, err
	}
	return s, trustCA(s.CA())
}

func standInConfig(plan Plan) fakeaws.Config {
	instance := plan.Instance
	c := fakeaws.Config{
		Region: plan.Region, Stack: plan.Stack, OtherStacks: plan.Parents, StrictSignals: true, Buckets: plan.Buckets,
		Role: instance.Role, NoRole: instance.Role == "", LifecycleHooks: instance.LaunchHooks,
		OptionalTokens: !instance.TokensRequired, Tags: instance.Tags, InstanceData: instanceData(plan),
		OnSignal:     emitSignal,
		OnPublicRead: func(bucket string) { warnOfPublicRead(plan, bucket) },
		OnMissing:    func(m fakeaws.Missing) { emitMissing(plan, m) },
		OnRoleCall:   func(call fakeaws.RoleCall) { emit(event.Event{RoleCall: &call}) },
	}
	switch {
	case len(instance.LaunchHooks) > 0:
		c.LifecycleStates = []string{"Pending:Wait"}
	case instance.InGroup:
		c.LifecycleStates = []string{"InService"}
	}
	return c
}

// emitSignal emits a signal after a short delay. The sender is blocked meanwhile, which gives it time to emit its last
// steps first.
func emitSignal(signal fakeaws.Signal) {
	time.Sleep(pollInterval)
	emit(event.Event{Signal: &signal})
}

// emitMissing emits a request for something that the stand-in lacks. It skips an object that is absent from a bucket
// with supplied content, and a rollout's record, which is normally absent at first.
func emitMissing(plan Plan, m fakeaws.Missing) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(m.Object, "s3://"), "/")
	_, isServed := plan.Buckets[bucket]
	if !isServed || slices.Contains(plan.EmptyBuckets, bucket) && !strings.Contains(key, "/rollouts/") {
		emit(event.Event{Missing: &m})
	}
}

func warnOfPublicRead(plan Plan, bucket string) {
	if slices.Contains(plan.EmptyBuckets, bucket) {
		return
	}
	text := fmt.Sprintf("the bucket %s was read without credentials, which works only if it is public", bucket)
	if plan.Instance.Role != "" {
		text += ", or if the reader is our cfn-init, which then tries the instance's role"
	}
	warn(text)
}

func instanceData(plan Plan) map[string]string {
	const mac = "0e:00:00:00:00:01"
	return map[string]string{
		"meta-data/mac":                                           mac,
		"meta-data/network/interfaces/macs":                       mac + "/",
		"meta-data/network/interfaces/macs/" + mac + "/vpc-id":    "vpc-0aaaabbbbccccdddd",
		"meta-data/network/interfaces/macs/" + mac + "/subnet-id": "subnet-0aaaabbbbccccdddd",
		"meta-data/instance-life-cycle":                           "on-demand",
		"user-data":                                               string(plan.UserData),
		"meta-data/ami-id":                                        "ami-0aaaabbbbccccdddd",
		"meta-data/instance-type":                                 plan.Instance.Type,
		"meta-data/hostname":                                      "localhost",
		"meta-data/local-hostname":                                "localhost",
		"meta-data/public-hostname":                               "localhost",
		"meta-data/local-ipv4":                                    stack.PrivateAddress,
		"meta-data/public-ipv4":                                   stack.PrivateAddress,
		"meta-data/placement/region":                              plan.Region,
		"meta-data/placement/availability-zone":                   plan.Region + "a",
		"meta-data/services/domain":                               awsname.Domain(plan.Region),
		"meta-data/services/partition":                            awsname.PartitionName(plan.Region),
	}
}

func serveBuckets(s *fakeaws.Server) error {
	root := filepath.Join(Dir, BucketsDir)
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.Serve("s3://"+name, fakeaws.Content{Path: filepath.Join(root, name)})
		}
		return err
	})
}

// serveStage makes the stand-in serve a stage's secrets and resources.
func serveStage(s *fakeaws.Server, stage Stage) {
	for _, secrets := range stage.Secrets {
		for id, value := range secrets {
			s.UpdateSecret(id, func(secret *fakeaws.Secret) { secret.Versions = []string{value} })
		}
	}
	resources := map[string]fakeaws.Resource{}
	for id, r := range stage.Resources {
		served := fakeaws.Resource{
			Type: r.Type, Metadata: r.Metadata, PhysicalID: r.PhysicalID,
			Status: stage.Status, Updated: stage.Updated[id],
		}
		if slices.Contains(stage.Creating, id) {
			served.Status = "CREATE_IN_PROGRESS"
		}
		resources[id] = served
	}
	s.SetResources(resources)
}

// caBundles returns the paths of the image's CA bundles. If it has none, caBundles returns the path at which to create
// one.
func caBundles() []string {
	const debian = "/etc/ssl/certs/ca-certificates.crt"
	known := []string{
		debian, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/ca-bundle.pem",
	}
	found := slices.DeleteFunc(known, func(path string) bool { return !exists(path) })
	if len(found) == 0 {
		return []string{debian}
	}
	return found
}

// trustCA adds a CA certificate to the bundles, and to the directories from which a package upgrade would rebuild them.
func trustCA(ca []byte) error {
	sources := []string{
		"/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors",
	}
	for _, dir := range sources {
		if !exists(dir) {
			continue
		}
		if err := writeFile(filepath.Join(dir, Program+".crt"), ca, 0o644); err != nil {
			return err
		}
	}
	for _, bundle := range caBundles() {
		if err := appendFile(bundle, ca); err != nil {
			return err
		}
	}
	return nil
}

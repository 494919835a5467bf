package imds

import (
	"context"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

func TestTagsThatAreNotCloudFormations(t *testing.T) {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	log, _ := test.NewNullLogger()
	for want, tags := range map[string]map[string]string{
		"InstanceMetadataTags":         nil,
		resourceTag + " is not found;": {"Name": "by hand"},
		"damaged":                      {resourceTag: "<html>"},
	} {
		server.Change(func(c *fakeaws.Config) { c.Tags = tags })
		client := NewAt(log, func() bool { return true }, "http://"+server.IMDS)
		ctx, cancel := context.WithCancel(t.Context())
		log.ReplaceHooks(logrus.LevelHooks{logrus.InfoLevel: {onLog(cancel)}}) // cancel to skip the retries
		if _, err := client.Resource(ctx); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		cancel()
	}
}

type onLog func()

func (onLog) Levels() []logrus.Level { return logrus.AllLevels }

func (f onLog) Fire(*logrus.Entry) error {
	f()
	return nil
}

package engine

import (
	"context"
	"os"

	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// downloads holds the downloads of one config's sources and files, in order. They are split into groups, and those in a
// group run in parallel. A group ends at a step that may change how host names resolve, such as writing /etc/hosts.
type downloads struct {
	client *fetch.Client
	groups [][]fetch.Request
	active *fetch.Prefetcher
}

func (r *run) listDownloads() downloads {
	d := downloads{client: r.Fetch}
	open := false
	add := func(path string, request fetch.Request) {
		if request.URL != "" {
			if !open {
				d.groups = append(d.groups, nil)
				open = true
			}
			d.groups[len(d.groups)-1] = append(d.groups[len(d.groups)-1], request)
		}
		open = open && !files.AffectsHostLookups(path)
	}
	for _, s := range r.config.Sources {
		var request fetch.Request
		if weburl.Is(s.Location.V) {
			request.URL = s.Location.V
		}
		add(s.Name, request)
	}
	for _, f := range r.config.Files {
		request := fetch.Request{URL: f.Source.V, Authentication: f.Authentication.V}
		if !r.DryRun {
			request.Near = f.Name
		}
		add(f.Name, request)
	}
	return d
}

// next waits for the next download, and returns its file. Each step that has a download must call next exactly once.
func (d *downloads) next(ctx context.Context, beforeRetry func() error) (*os.File, error) {
	if d.active == nil || d.active.Len() == 0 {
		d.close()
		d.active = d.client.Start(ctx, d.groups[0])
		d.groups = d.groups[1:]
	}
	return d.active.Next(ctx, beforeRetry)
}

func (d *downloads) close() {
	if d.active != nil {
		d.active.Close()
	}
}

package run

import (
	"context"
	"fmt"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/watch"
	"example.com/cfn-bootstrap/internal/engine"
)

// watchConfig returns the extra config that sets up cfn-hup, given the run's other configs. It is nil without --watch.
func (h *host) watchConfig(o Options, configs []*initconfig.Config) (config *initconfig.Config, err error) {
	if o.Watch.Interval != 0 {
		repeated := watch.Run{Resource: o.Source.Resource, ConfigSets: o.ConfigSets, Configs: configs}
		config, err = o.Watch.Config(h.Log, repeated)
	}
	if err != nil {
		return nil, fmt.Errorf("--watch: %w", err)
	}
	return config, nil
}

// keepWatching repeats the --watch setup after a failed run, so that a later update can still reach the host. A
// rollback may have removed cfn-hup files that came from the Metadata, and a hook written by an earlier release doesn't
// handle rejected revisions. A first run that failed before it reached the --watch config sets nothing up.
func (r *run) keepWatching(ctx context.Context, kind ending) {
	e := r.baseEngine()
	mayBeStale := e.UnderHook || r.Rollback && r.work.ReachedSetup
	if r.Watch.Interval == 0 || kind == stopped || !mayBeStale {
		return
	}
	config, err := r.watchConfig(r.Options, nil)
	if err == nil {
		_, err = e.Run(ctx, engine.Job{Setup: config})
	}
	if err != nil {
		r.Log.Warnf("updates may not reach this host: %v", err)
	}
}

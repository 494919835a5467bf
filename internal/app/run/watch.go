package run

import (
	"context"
	"fmt"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/watch"
	"example.com/cfn-bootstrap/internal/engine"
)

// watchConfig returns the config that sets cfn-hup up beside the given ones, or nil without --watch.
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

// keepWatching makes sure that an update can still reach a host whose run has failed. A rollback may have taken away
// files that the Metadata gave cfn-hup, and a hook that an earlier release wrote knows nothing of rejections.
// A first run that failed before it came to --watch sets nothing up.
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

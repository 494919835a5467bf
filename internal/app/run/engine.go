package run

import (
	"context"
	"errors"
	"maps"
	"path/filepath"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/watch"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/transport"
)

// baseEngine returns an engine that has no transport for downloads, and that saves no report of its steps.
func (h *host) baseEngine() *engine.Engine {
	return &engine.Engine{
		Log: h.Log, Runner: h.Runner, Fetch: &fetch.Client{Log: h.Log}, Secrets: h.Secrets, State: h.state,
		Report: report.NewRecorder(report.Start(), func(*report.Run) {}), Progress: h.Progress, WarnState: h.WarnState,
		Owner: h, UnderHook: hup.UnderHook(h.Paths),
		ReloadHup: func(ctx context.Context) bool { return hup.ReloadAfterHook(ctx, h.Paths) },
	}
}

// newEngine returns an engine for a selection of configs.
func (h *host) newEngine(o Options, selected metadata.Selection) (*engine.Engine, error) {
	e := h.baseEngine()
	e.Strict = o.Strict
	e.CommandTimeout = o.CommandTimeout
	e.Fetch = &fetch.Client{
		Direct: h.HTTP, Instance: h.IMDS, Authentication: selected.Authentication, Secrets: h.Secrets,
		Region: h.Region(), Scratch: h.state.Scratch(), Log: h.Log, Progress: h.Progress,
	}
	if h.AWS.Proxies == (transport.Proxies{}) {
		return e, nil
	}
	proxied, err := h.HTTP.Via(h.AWS.Proxies)
	e.Fetch.Proxied = proxied
	return e, err
}

// sourceKey identifies the Metadata and the configSets of a run.
func (h *host) sourceKey(o Options) manifest.Key {
	key := manifest.Key{Resource: o.Source.Resource, ConfigSets: o.ConfigSets}
	if o.Source.Path() == "" {
		key.Stack = awsname.StackName(h.AWS.Stack)
	} else {
		key.File, _ = filepath.Abs(o.Source.Path()) // without a working directory, reading the file fails too
	}
	return key
}

// newJob returns the engine's job for the selected configs, including the --watch config and what pruning needs.
func (h *host) newJob(o Options, selected metadata.Selection) (engine.Job, error) {
	setup, err := h.watchConfig(o, selected.Configs)
	job := engine.Job{Configs: selected.Configs, Setup: setup, Declared: selected.Declared, Resource: o.Source.Resource}
	job.NoBak = o.NoBak
	if err != nil || o.Source.Path() == "-" { // standard input has no identity, so it has no manifest
		return job, err
	}
	key := h.sourceKey(o)
	created, err := h.state.Manifest(key)
	if err != nil {
		h.Log.Warnf("cannot tell which files earlier runs created, so none of them will be pruned: %v", err)
	}
	// Never prune cfn-hup's files. Updates must keep arriving even if a manual run omits --watch, or the Metadata drops
	// its own setup of cfn-hup.
	maps.DeleteFunc(created.Files, func(path string, file manifest.File) bool {
		return file.Config == watch.ConfigName || setup != nil && watch.Needs(path)
	})
	job.Manifest = &created
	job.Prune = o.Prune
	job.DeclaredElsewhere = func() ([]string, error) { return h.declaredElsewhere(key) }
	return job, nil
}

// declaredElsewhere returns the paths in the last Metadata of every other resource and local file.
func (h *host) declaredElsewhere(own manifest.Key) ([]string, error) {
	var declared []string
	others, metadataErr := h.state.OtherMetadata(own.Stack, own.Resource)
	for _, root := range others {
		if in := initconfig.ParseFor(platform.Target, root); in != nil {
			declared = append(declared, engine.DeclaredPaths(in.Configs)...)
		}
	}
	manifests, manifestsErr := h.state.Manifests()
	for _, m := range manifests {
		if !m.SameSource(own) {
			declared = append(declared, m.Declared...)
		}
	}
	return declared, errors.Join(metadataErr, manifestsErr)
}

package engine

import (
	"context"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/text/weburl"
	"example.com/cfn-bootstrap/packagers"
)

// packagesStep installs all of a config's packages for one package manager.
type packagesStep struct {
	list    initconfig.Packages
	manager packagers.Manager
	missing []initconfig.Package
	changes []Change
}

func (s *packagesStep) entry() (string, initconfig.Entry) { return "packages", s.list.Entry }

func (s *packagesStep) plan(ctx context.Context, r *run) (p plan, err error) {
	host := r.packageHost()
	host.StaleLists = &r.staleLists
	if r.undo != nil {
		host.Runner = r.undo.TrackPackages(r.Runner)
	}
	if s.manager, err = packagers.New(s.list.Name, host); err != nil {
		return p, err
	}
	if s.missing, err = s.manager.Missing(ctx, s.list.List); err != nil {
		return p, err
	}
	for _, m := range s.missing {
		detail := s.list.Name
		for _, version := range m.Versions {
			detail += " " + weburl.Redact(version.V)
		}
		change := Change{Name: weburl.Redact(m.Name), Action: "install", Detail: detail, Drift: true}
		p.changes = append(p.changes, change)
		p.triggers = append(p.triggers, r.config.Target.Trigger("packages", s.list.Name, m.Name))
	}
	s.changes = p.changes
	return p, nil
}

func (s *packagesStep) apply(ctx context.Context, r *run) (report.Status, error) {
	if len(s.missing) == 0 {
		return report.Unchanged, nil
	}
	// Listing the packages is slow, so do it only for a rollback, or for --watch, where cfn-hup needs to know whether a
	// failed run changed anything.
	if lister, ok := s.manager.(packagers.Reverter); ok && (r.undo != nil || r.job.Setup != nil) {
		return report.Changed, s.installAndCompare(ctx, r, lister)
	}
	if err := r.prepareChange(ctx, lasting("packages", s.changes)...); err != nil {
		return "", err
	}
	return report.Changed, s.manager.Install(ctx, s.missing)
}

// installAndCompare installs the missing packages, and lists what is installed before and after.
// That shows what the manager really did: it may upgrade other packages, or fail half way.
func (s *packagesStep) installAndCompare(ctx context.Context, r *run, lister packagers.Reverter) error {
	before, err := lister.Installed(ctx)
	if err != nil {
		return err
	}
	changedEarlier := r.result.Changed
	if err := r.prepareChange(ctx, undo.BeforePackages(s.list.Name, before)); err != nil {
		return err
	}
	installErr := s.manager.Install(ctx, s.missing)
	after, err := lister.Installed(ctx)
	if err != nil { // a rollback will list the packages itself
		return installErr
	}
	if r.undo != nil {
		r.Journal.Note(undo.AfterPackages(s.list.Name, after))
	}
	r.result.Changed = changedEarlier || installErr == nil || len(packagers.Compare(before, after)) > 0
	return installErr
}

func (e *Engine) packageHost() packagers.Host {
	host := packagers.Host{
		Runner: e.Runner, Fetch: e.Fetch, Log: e.Log, TempDir: e.State.TempDir,
		RPMSources: new(e.State.RPMSources()), Strict: e.Strict,
	}
	if e.Journal != nil && e.Journal.Header.Rollback {
		host.Cache = e.State.Path("packages")
	}
	return host
}

package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/packagers"
)

// packagesLimit covers a package manager's wait for its lock, and the downloads.
const packagesLimit = 30 * time.Minute

// BeforePackages returns the journal record of a manager's installed packages before a step.
func BeforePackages(manager string, installed []packagers.Installed) journal.Record {
	return journal.Record{Packages: packagesOf(manager, installed)}
}

// AfterPackages returns the journal record of a manager's installed packages after a step.
func AfterPackages(manager string, installed []packagers.Installed) journal.Record {
	return journal.Record{PackagesAfter: packagesOf(manager, installed)}
}

func packagesOf(manager string, installed []packagers.Installed) *journal.Packages {
	list := &journal.Packages{Manager: manager}
	for _, p := range installed {
		list.Installed = append(list.Installed, journal.Package(p))
	}
	return list
}

func installedIn(list *journal.Packages) []packagers.Installed {
	var installed []packagers.Installed
	for _, p := range list.Installed {
		installed = append(installed, packagers.Installed(p))
	}
	return installed
}

// packageChanges returns what a packages step changed, given the index of its Packages record. known is false if the
// journal has no list from after the step, as when the step was interrupted.
func packageChanges(records []journal.Record, index int) (changes []packagers.Change, known bool) {
	for _, later := range records[index+1:] {
		if later.Packages != nil {
			break
		}
		if later.PackagesAfter != nil {
			return packagers.Compare(installedIn(records[index].Packages), installedIn(later.PackagesAfter)), true
		}
	}
	return nil, false
}

// undoPackages returns the packages whose version a step changed to their earlier versions.
// It reports whether that succeeded for all of them.
func (r *rollback) undoPackages(ctx context.Context, index int) bool {
	ctx, cancel := withLimit(ctx, packagesLimit)
	defer cancel()
	before := r.Journal.Records[index].Packages
	p := packageRollback{rollback: r, name: before.Manager, before: installedIn(before)}
	err := p.run(ctx, index)
	r.fail(before.Manager+" packages", err)
	return err == nil && !p.incomplete
}

// packageRollback is the state for undoing one packages step.
type packageRollback struct {
	*rollback
	name       string
	manager    packagers.Reverter
	before     []packagers.Installed
	incomplete bool
}

func (p *packageRollback) run(ctx context.Context, index int) error {
	changes, known := packageChanges(p.Journal.All(), index)
	if known && !slices.ContainsFunc(changes, isReplacement) {
		return nil
	}
	host := p.Packages
	if !p.DryRun {
		host.Runner = track(p.Journal, p.Runner, awaitProgram)
	}
	manager, err := packagers.New(p.name, host)
	if err != nil {
		return err
	}
	p.manager = manager.(packagers.Reverter) // only a Reverter gets a Packages record
	now, err := p.manager.Installed(ctx)
	if err != nil {
		return err
	}
	if !known {
		changes = packagers.Compare(p.before, now)
		p.append(AfterPackages(p.name, now))
	}
	return p.revert(ctx, p.stillDue(changes, now))
}

func isReplacement(c packagers.Change) bool { return !c.IsAddition() }

func isSamePackage(a packagers.Change) func(packagers.Change) bool {
	return func(b packagers.Change) bool { return a.Name == b.Name && a.Arch == b.Arch }
}

// stillDue returns the changes that have yet to be reverted.
// A package that someone has changed again since the run is left alone, and reported as not restored.
func (p *packageRollback) stillDue(changes []packagers.Change, now []packagers.Installed) []packagers.Change {
	var due []packagers.Change
	for _, current := range packagers.Compare(p.before, now) {
		i := slices.IndexFunc(changes, isSamePackage(current))
		switch {
		case i < 0 || changes[i].IsAddition():
		case current.Changed(changes[i]):
			p.failPackage(current, errors.New("it has been changed since the run"))
		default:
			due = append(due, current)
		}
	}
	return due
}

// revert reverts all the packages at once, as they may depend on each other. If that fails, it tries them one by one.
func (p *packageRollback) revert(ctx context.Context, due []packagers.Change) error {
	if len(due) == 0 {
		return nil
	}
	var left []packagers.Change
	errs := map[string]error{}
	if !p.DryRun {
		p.result.Started = true // a package's scripts may restart its service
		allErr := p.manager.Revert(ctx, due)
		for _, c := range due {
			if errs[c.Name] = allErr; allErr != nil && len(due) > 1 {
				errs[c.Name] = p.manager.Revert(ctx, []packagers.Change{c})
			}
		}
		p.rereadUnits(ctx)
		now, err := p.manager.Installed(ctx)
		if err != nil {
			return err
		}
		left = packagers.Compare(p.before, now)
	}
	for _, c := range due {
		if i := slices.IndexFunc(left, isSamePackage(c)); i >= 0 {
			p.failPackage(left[i], cmp.Or(errs[c.Name], errors.New("the package manager reported no error")))
			continue
		}
		action := fmt.Sprintf("return %s package %s to %s", p.name, c.Name, packagers.Versions(c.Before))
		p.result.Actions = append(p.result.Actions, action)
	}
	return nil
}

func (p *packageRollback) failPackage(c packagers.Change, err error) {
	p.incomplete = true
	p.fail(p.name+" package "+c.Name,
		fmt.Errorf("it is %s, and was %s: %w", packagers.Versions(c.After), packagers.Versions(c.Before), err))
}

// newPackages describes the packages that a step has added, or returns "" if there are none.
// A rollback leaves them installed, since removing a package may remove its data.
func newPackages(records []journal.Record, index int) string {
	changes, _ := packageChanges(records, index)
	var names []string
	for _, c := range changes {
		if c.IsAddition() {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("packages: install %s (%s)", strings.Join(names, ", "), records[index].Packages.Manager)
}

//go:build unix

// Package rehearse boots a template's UserData on a throwaway host, and says what CloudFormation would have seen.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/sys/container"
)

// Options describe a rehearsal.
type Options struct {
	// Template is a file or a cdk.out directory, and so is Update if there is to be one.
	Template, Update          string
	Stack, Region, Resource   string
	Parameters, NewParameters map[string]string
	Buckets                   map[string]string
	// Secrets are there from the start, and NewSecrets take their place once all else has passed.
	Secrets, NewSecrets map[string]string

	// Check is for the check that comes first.
	Check lint.Options

	// Without Image or Root, the template's AMI chooses an image. Engine is podman or docker, or empty for either.
	Image, Engine, Root string
	Offline             bool
	// Timeout limits the boot and the update, each. The stack's own timeouts count as well.
	Timeout time.Duration
	// QuietPeriod is how long the host must do nothing before that is taken as its last word.
	QuietPeriod time.Duration

	// Show is told each line of progress, and Stderr has the engine's own.
	Show   func(line string)
	Stderr io.Writer
}

// Rehearsal is a host that is up, until [Rehearsal.Close].
type Rehearsal struct {
	Options
	created, updated *stack.Stack
	work             *workspace
	host             container.Host
	// down has the end of the host's last boot, unless it is nil.
	down     chan error
	stopHost context.CancelFunc
	// stage is the state of the stack that the host was last shown.
	stage     guest.Stage
	roleCalls []fakeaws.RoleCall
	lacks     *lackFinder
	// assetSources leads from each of CDK's assets, as it is published, to its file in cdk.out.
	assetSources map[string]string
	warnings     []string
	// findings are the check's, and the faults its errors in each template.
	findings                 []string
	bootFaults, updateFaults []initconfig.Diagnostic
}

// Start reads the templates and boots the host.
func Start(ctx context.Context, o Options) (_ *Rehearsal, err error) {
	r := &Rehearsal{Options: o}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	if r.work, err = newWorkspace(); err != nil {
		return nil, err
	}
	if err := r.deploy(ctx); err != nil {
		return nil, err
	}
	plan, mounts, err := r.plan()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.work.write(guest.PlanFile, plan), r.showStage(r.creating())); err != nil {
		return nil, err
	}
	spec := container.Spec{
		Name: r.work.name(), Init: []string{guest.Dir + "/" + guest.Program, guest.RoleInit},
		Mounts: append(r.work.mounts(), mounts...), Offline: o.Offline,
	}
	if r.host, err = r.createHost(ctx, spec); err != nil {
		return nil, err
	}
	r.lacks = &lackFinder{stack: r.created, offline: o.Offline, guessed: o.Root == "" && o.Image == ""}
	r.Show(fmt.Sprintf("booting %s of stack %s", r.created.Resource, r.created.Name))
	r.boot()
	return r, nil
}

// boot starts the host. It stays up through a Ctrl-C in its shell, and ends only with [Rehearsal.Close].
func (r *Rehearsal) boot() {
	ctx, stop := context.WithCancel(context.Background())
	down := make(chan error, 1)
	r.stopHost = stop
	r.down = down
	go func() {
		defer stop()
		down <- r.host.Boot(ctx)
	}()
}

// Run follows the boot to its verdict, and then any update and any rotation, for as long as the verdicts are good.
func (r *Rehearsal) Run(ctx context.Context) (Result, error) {
	seen := newObservation(r.stage.Number, r.created.Waits)
	seen.hooks = r.created.Instance.OwnHooks
	if err := r.follow(ctx, seen); err != nil {
		return Result{}, err
	}
	result := Result{
		Boot:   seen.judgeBoot(r.created.NeedsInit),
		MadeUp: append([]string{}, slices.Sorted(maps.Keys(r.created.MadeUp))...),
		Check:  append([]string{}, r.findings...),
	}
	result.Boot.overrule(r.bootFaults, seen)
	result.Boot.Warnings = append(r.warnings, result.Boot.Warnings...)
	result.OK = result.Boot.Verdict.OK()
	if result.OK && r.updated != nil {
		if err := r.update(ctx, &result); err != nil {
			return Result{}, err
		}
		result.OK = result.Update.Verdict.OK()
	}
	if result.OK && len(r.NewSecrets) > 0 {
		rotation, err := r.rotate(ctx)
		if err != nil {
			return Result{}, err
		}
		result.Rotation, result.OK = rotation, rotation.Verdict.OK()
	}
	result.RoleCalls = append([]fakeaws.RoleCall{}, r.roleCalls...)
	return result, nil
}

// Shell runs a login shell on the host.
func (r *Rehearsal) Shell(terminal bool) error {
	if r.down == nil {
		return errors.New("there is no shell, as the host is down")
	}
	const shell = `export PATH=/usr/local/sbin:/usr/local/bin:$PATH ` + guest.IMDSSetting + `
		cd; command -v bash >/dev/null && exec bash -l; exec sh -l`
	cmd, err := r.host.Command(terminal, "/bin/sh", "-c", shell)
	if err != nil {
		return err
	}
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = cmd.Wait() // its status is that of the user's last command
	return nil
}

// Close throws the host away, and all that the rehearsal has written.
func (r *Rehearsal) Close() (err error) {
	if r.down != nil {
		r.stopHost()
		<-r.down //nolint:errcheck // it was told to end
	}
	if r.host != nil {
		err = r.host.Remove()
	}
	if r.work != nil {
		err = errors.Join(err, r.work.remove())
	}
	return err
}

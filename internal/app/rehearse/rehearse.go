//go:build unix

// Package rehearse boots a template's UserData on a throwaway host, and reports what CloudFormation would have seen.
//
// This package runs outside the host. It writes a plan and a series of stages (states of the stack) for package guest,
// which runs inside and appends events to a shared file. The events of each stage make an observation, from which
// verdict.go derives an [Outcome]. Start reading at [Start] and [Rehearsal.Run].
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
	// Template is a template file or a cdk.out directory. Update is the same for the stack's update. If Update is
	// empty, NewParameters update Template. If both are empty, there is no update.
	Template, Update          string
	Stack, Region, Resource   string
	Parameters, NewParameters map[string]string
	Buckets                   map[string]string
	// Secrets are served from the start. NewSecrets replace them in a rotation, after the boot and any update pass.
	Secrets, NewSecrets map[string]string

	// Check configures the check of the templates, which runs before the boot.
	Check lint.Options

	// Without Image or Root, the template's AMI chooses an image. Engine is podman or docker, or empty for either.
	Image, Engine, Root string
	Offline             bool
	// Timeout limits each stage, such as the boot or the update. The stack's own timeouts apply as well.
	Timeout time.Duration
	// QuietPeriod is how long the host must be idle before it counts as finished.
	QuietPeriod time.Duration

	// Show is called with each line of progress. Stderr receives the container engine's own output.
	Show   func(line string)
	Stderr io.Writer
}

// Rehearsal is a rehearsal in progress. Its host stays up until [Rehearsal.Close].
type Rehearsal struct {
	Options
	created, updated *stack.Stack
	work             *workspace
	host             container.Host
	// down receives the result of the host's current boot when that ends. It is nil while the host is down.
	down     chan error
	stopHost context.CancelFunc
	// stage is the state of the stack that was last published to the host.
	stage     guest.Stage
	roleCalls []fakeaws.RoleCall
	lacks     *lackFinder
	// assetSources maps the published path of each CDK asset to its file in cdk.out.
	assetSources map[string]string
	warnings     []string
	// findings are all the findings of the check. The faults are those that can fail the boot and the update.
	findings                 []string
	bootFaults, updateFaults []initconfig.Diagnostic
}

// Start reads and checks the templates, and starts the host's boot. On success, the caller must call [Rehearsal.Close].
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
	if err := errors.Join(r.work.write(guest.PlanFile, plan), r.publishStage(r.creationStage())); err != nil {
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

// boot starts the host in the background. The host doesn't use the caller's context, so that it survives a Ctrl-C in
// its shell. Only [Rehearsal.Close] stops it.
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

// Run follows the boot to its verdict, and then any update and any rotation. It stops at the first verdict that is not
// OK. A bad verdict is not an error: an error means that the rehearsal itself failed or was cancelled.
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
	result.Boot.applyCheckFaults(r.bootFaults, seen)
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

// Shell runs a login shell on the host, connected to this process's standard streams, and waits for it to exit.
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

// Close stops and removes the host, and removes the rehearsal's temporary files.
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

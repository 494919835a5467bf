//go:build unix

package rehearse

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"example.com/cfn-bootstrap/examples/rehearsal"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/sys/container"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

var (
	usesApt = regexp.MustCompile(`\bapt(-get)? |"apt":`)
	usesYum = regexp.MustCompile(`\b(yum|dnf|zypper) |"(yum|rpm|zypper)":`)
)

// managerOf returns the package manager that a boot is written for: that of its stock AMI, or else the one that it
// uses. It returns "" if the AMI is unknown and the boot uses neither or both.
func managerOf(s *stack.Stack) string {
	switch apt, yum := usesApt.MatchString(s.BootText()), usesYum.MatchString(s.BootText()); {
	case s.Instance.Image.System != "":
		return s.Instance.Image.Manager()
	case apt == yum:
		return ""
	case apt:
		return "apt"
	}
	return "yum"
}

// buildFor returns the build of the image that is closest to a boot's AMI. Its tag includes a hash of the base image's
// name and the Containerfile, so a change to either causes a new build.
func buildFor(s *stack.Stack) container.Build {
	stock := s.Instance.Image
	b := container.Build{Containerfile: rehearsal.Ubuntu}
	var name string
	switch {
	case stock.System == awsname.Debian:
		version := cmp.Or(stock.Version, "12")
		name, b.Base = "debian-"+version, "public.ecr.aws/docker/library/debian:"+version
	case managerOf(s) == "apt":
		version := cmp.Or(stock.Version, "24.04")
		name, b.Base = "ubuntu-"+version, "public.ecr.aws/ubuntu/ubuntu:"+version
	default: // also for Amazon Linux 2, whose systemd can't boot on cgroup v2
		name, b.Base = "al2023", "public.ecr.aws/amazonlinux/amazonlinux:2023"
		b.Containerfile = rehearsal.AmazonLinux
	}
	sum := sha256.Sum256([]byte(b.Base + b.Containerfile))
	b.Tag = fmt.Sprintf("localhost/cfn-rehearse:%s-%x", name, sum[:4])
	return b
}

// createHost makes the host from --root or --image, or else from an image of our own, which it builds once.
func (r *Rehearsal) createHost(ctx context.Context, spec container.Spec) (container.Host, error) {
	if r.Root != "" {
		return container.FromRoot(r.Root, r.work.disk(), spec)
	}
	engine, err := container.Engine(ctx, r.Engine)
	if err != nil {
		return nil, err
	}
	if r.Image != "" {
		return container.FromImage(ctx, engine, r.Image, spec, r.Stderr)
	}
	build := buildFor(r.created)
	build.Offline = r.Offline
	if r.created.Instance.Image.System == "" {
		r.Show("the template doesn't say what its AMI is, so the host is a guess: " + build.Base)
	}
	if !container.HasImage(ctx, engine, build.Tag) {
		r.Show(fmt.Sprintf("building %s from %s, once", build.Tag, build.Base))
		if err := makeDir(r.work.disk()); err != nil {
			return nil, err
		}
		if err := build.Run(ctx, engine, r.work.disk(), r.Stderr); err != nil {
			return nil, err
		}
	}
	return container.FromImage(ctx, engine, build.Tag, spec, r.Stderr)
}

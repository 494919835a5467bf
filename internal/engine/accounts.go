package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

type groupStep struct {
	group initconfig.Group
	accountChange
}

func (s *groupStep) entry() (string, initconfig.Entry) { return "groups", s.group.Entry }

func (s *groupStep) plan(ctx context.Context, r *run) (p plan, err error) {
	s.needed, err = r.accounts.PlanGroup(ctx, s.group)
	return s.describe("groups", s.group.Name), err
}

type userStep struct {
	user initconfig.User
	accountChange
}

func (s *userStep) entry() (string, initconfig.Entry) { return "users", s.user.Entry }

func (s *userStep) plan(ctx context.Context, r *run) (p plan, err error) {
	s.needed, err = r.accounts.PlanUser(ctx, s.user)
	if errors.Is(err, account.ErrUnknown) && r.DryRun {
		s.needed, err = s.planWithoutNewGroups(ctx, r)
	}
	for _, group := range s.needed.Dropped {
		r.Log.Warnf(`user %s leaves the group %s, since "groups" is the whole list`, s.user.Name, group)
	}
	return s.describe("users", s.user.Name), err
}

// planWithoutNewGroups plans the user without the groups that this dry run would have created, and that don't exist
// yet.
func (s *userStep) planWithoutNewGroups(ctx context.Context, r *run) (account.Plan, error) {
	user := s.user
	user.Groups = slices.DeleteFunc(slices.Clone(user.Groups), func(g initconfig.Value[string]) bool {
		isNewGroup := func(c Change) bool { return c.Section == "groups" && c.Name == g.V }
		return slices.ContainsFunc(r.result.Changes, isNewGroup)
	})
	needed, err := r.accounts.PlanUser(ctx, user)
	if err == nil && len(needed.Args) == 0 {
		return account.Plan{Args: []string{"usermod"}, Changes: []string{"groups"}}, nil
	}
	return needed, err
}

// accountChange is what the steps for groups and users share.
type accountChange struct{ needed account.Plan }

func (a accountChange) describe(section, name string) plan {
	if len(a.needed.Args) == 0 {
		return plan{}
	}
	change := Change{Name: name, Action: "change", Detail: strings.Join(a.needed.Changes, ", "), Drift: true}
	if a.needed.New {
		change.Action = "create"
	}
	p := plan{changes: []Change{change}, triggers: []initconfig.Trigger{initconfig.NewTrigger(section, "", name)}}
	p.undo = lasting(section, p.changes)
	return p
}

func (a accountChange) apply(ctx context.Context, r *run) (report.Status, error) {
	if len(a.needed.Args) == 0 {
		return report.Unchanged, nil
	}
	return report.Changed, r.Runner.Run(ctx, proc.Tool(a.needed.Args...))
}

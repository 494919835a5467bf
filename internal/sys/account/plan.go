package account

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
)

// Plan is the command that brings a user or group in line with its declaration.
type Plan struct {
	// Args is the command line. It is empty if nothing needs to change.
	Args []string
	// New is true if the command creates the account.
	New bool
	// For an existing user, Changes lists the keys that differ, and Dropped lists the groups that the user would leave.
	Changes, Dropped []string
}

// PlanGroup returns the plan that creates the group if it is missing. It returns an error if the group exists with
// another gid.
func (d *Database) PlanGroup(ctx context.Context, want initconfig.Group) (Plan, error) {
	have, err := d.Group(ctx, want.Name)
	switch {
	case errors.Is(err, ErrUnknown):
		args := []string{"groupadd", "-r"}
		if want.GID.Set {
			args = append(args, "-g", fmt.Sprint(want.GID.V))
		}
		return Plan{Args: append(args, want.Name), New: true}, nil
	case err == nil && want.GID.Set && have.GID != int(want.GID.V):
		err = fmt.Errorf("the group exists with gid %d, not %d", have.GID, want.GID.V)
	}
	return Plan{}, err
}

// PlanUser returns the plan that creates or updates the user. It returns an error if the user exists with another uid,
// or if one of the user's groups doesn't exist.
func (d *Database) PlanUser(ctx context.Context, want initconfig.User) (Plan, error) {
	var groups []Group
	for _, name := range want.Groups {
		group, err := d.Group(ctx, name.V)
		if err != nil {
			return Plan{}, err
		}
		groups = append(groups, group)
	}
	have, err := d.User(ctx, want.Name)
	switch {
	case errors.Is(err, ErrUnknown):
		return d.planNewUser(ctx, want, groups), nil
	case err != nil:
		return Plan{}, err
	case want.UID.Set && have.UID != int(want.UID.V):
		return Plan{}, fmt.Errorf("the user exists with uid %d, not %d", have.UID, want.UID.V)
	}

	var p Plan
	if len(groups) > 0 {
		p.Dropped = d.otherGroups(have.Name, groups)
		lacksUser := func(g Group) bool { return !slices.Contains(g.Members, have.Name) }
		if len(p.Dropped) > 0 || slices.ContainsFunc(groups, lacksUser) {
			p.Args = append(p.Args, "-G", gids(groups))
			p.Changes = append(p.Changes, "groups")
		}
	}
	if want.HomeDir.Set && want.HomeDir.V != have.Home {
		p.Args = append(p.Args, "-d", want.HomeDir.V)
		p.Changes = append(p.Changes, "homeDir")
	}
	if len(p.Args) > 0 {
		p.Args = slices.Concat([]string{"usermod"}, p.Args, []string{want.Name})
	}
	return p, nil
}

func (d *Database) planNewUser(ctx context.Context, want initconfig.User, groups []Group) Plan {
	args := []string{"useradd", "-M", "-r", "--shell", "/sbin/nologin"}
	if want.HomeDir.Set {
		args = append(args, "-d", want.HomeDir.V)
	}
	if want.UID.Set {
		args = append(args, "-u", fmt.Sprint(want.UID.V))
	}
	// useradd fails if a group with the user's name exists, unless it is told to use that group.
	if namesake, err := d.Group(ctx, want.Name); err == nil {
		args = append(args, "-g", strconv.Itoa(namesake.GID))
	}
	if len(groups) > 0 {
		args = append(args, "-G", gids(groups))
	}
	return Plan{Args: append(args, want.Name), New: true}
}

// otherGroups returns the known groups, besides the given ones, that list user as a member.
func (d *Database) otherGroups(user string, groups []Group) []string {
	var others []string
	for _, name := range slices.Sorted(maps.Keys(d.group.rows)) {
		listed := slices.ContainsFunc(groups, func(g Group) bool { return g.Name == d.group.rows[name][0] })
		if !listed && slices.Contains(strings.Split(d.group.rows[name][3], ","), user) {
			others = append(others, name)
		}
	}
	return others
}

func gids(groups []Group) string {
	ids := make([]string, len(groups))
	for i, g := range groups {
		ids[i] = strconv.Itoa(g.GID)
	}
	return strings.Join(ids, ",")
}

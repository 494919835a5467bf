// Package account looks up users and groups, and plans the commands that create or change them.
package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// ErrUnknown means that there is no user or group of that name.
var ErrUnknown = errors.New("does not exist")

// User is a line of the password database.
type User struct {
	Name        string
	UID, GID    int
	Home, Shell string
}

// Group is a line of the group database.
type Group struct {
	Name    string
	GID     int
	Members []string
}

// Database looks up the host's users and groups. It reads /etc/passwd and /etc/group itself, and asks getent about any
// other name, because a static program can't load NSS modules such as SSSD's. It is not safe for concurrent use.
type Database struct {
	runner        *proc.Runner
	passwd, group table
}

// NewDatabase returns a Database of the host's accounts, which uses runner to run getent and id.
func NewDatabase(runner *proc.Runner) *Database {
	return &Database{
		runner: runner,
		passwd: table{name: "passwd", path: "/etc/passwd", columns: 7},
		group:  table{name: "group", path: "/etc/group", columns: 4},
	}
}

// User looks up a user by name. The error wraps [ErrUnknown] if there is no such user.
func (d *Database) User(ctx context.Context, name string) (User, error) {
	row, err := d.passwd.find(ctx, d.runner, name)
	if err != nil {
		return User{}, fmt.Errorf("user %q %w", name, err)
	}
	uid, uidErr := strconv.Atoi(row[2])
	gid, gidErr := strconv.Atoi(row[3])
	if uidErr != nil || gidErr != nil {
		return User{}, fmt.Errorf("user %q has an id that is not a number", name)
	}
	return User{row[0], uid, gid, row[5], row[6]}, nil
}

// Group looks up a group by name. The error wraps [ErrUnknown] if there is no such group.
func (d *Database) Group(ctx context.Context, name string) (Group, error) {
	row, err := d.group.find(ctx, d.runner, name)
	if err != nil {
		return Group{}, fmt.Errorf("group %q %w", name, err)
	}
	gid, err := strconv.Atoi(row[2])
	if err != nil {
		return Group{}, fmt.Errorf("group %q has an id that is not a number", name)
	}
	return Group{row[0], gid, strings.Split(row[3], ",")}, nil
}

// table caches /etc/passwd or /etc/group, plus the entries that getent has found. It is reloaded when the file changes.
// moby/sys/user is no use here: it drops ids of 2^31 and up, which directory services do assign.
type table struct {
	name, path string
	columns    int
	read       fs.FileInfo
	rows       map[string][]string
}

func (t *table) refresh() {
	info, err := os.Stat(t.path)
	if err == nil && t.read != nil && isUnchanged(t.read, info) {
		return
	}
	t.read = info
	t.rows = map[string][]string{}
	data, _ := os.ReadFile(t.path) // if the file is missing, every lookup goes to getent
	for line := range strings.Lines(string(data)) {
		if row := t.split(line); row != nil && t.rows[row[0]] == nil {
			t.rows[row[0]] = row
		}
	}
}

func isUnchanged(was, is fs.FileInfo) bool {
	return os.SameFile(was, is) && was.ModTime().Equal(is.ModTime()) && was.Size() == is.Size()
}

func (t *table) split(line string) []string {
	if row := strings.Split(strings.TrimSpace(line), ":"); len(row) == t.columns {
		return row
	}
	return nil
}

func (t *table) find(ctx context.Context, runner *proc.Runner, name string) ([]string, error) {
	t.refresh()
	if row := t.rows[name]; row != nil {
		return row, nil
	}
	if _, ok := proc.FindTool("getent"); !ok || name == "" || name[0] == '-' {
		return nil, ErrUnknown
	}
	const notFound = 2
	line, err := runner.Query(ctx, "getent", t.name, name)
	if err != nil && proc.Status(err) != notFound {
		return nil, fmt.Errorf("cannot be looked up: %w", err)
	}
	row := t.split(line)
	if row == nil {
		return nil, ErrUnknown
	}
	t.rows[name] = row
	return row, nil
}

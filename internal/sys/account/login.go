package account

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// LoginShell returns the user's shell, or /bin/sh if that shell is missing or doesn't run commands, like nologin.
func (u User) LoginShell() string {
	_, err := os.Stat(u.Shell)
	if err != nil || slices.Contains([]string{"nologin", "false", "true"}, filepath.Base(u.Shell)) {
		return "/bin/sh"
	}
	return u.Shell
}

// Become makes c run as the user, with the groups and variables that su would give it.
func (d *Database) Become(ctx context.Context, u User, c *proc.Command) error {
	if c.Env == nil {
		c.Env = os.Environ()
	}
	*c = c.WithEnv("HOME="+u.Home, "USER="+u.Name, "LOGNAME="+u.Name, "SHELL="+u.LoginShell())
	if u.UID == os.Geteuid() {
		return nil
	}
	ids, err := d.runner.Query(ctx, "id", "-G", "--", u.Name)
	if err != nil {
		return fmt.Errorf("cannot list the groups of user %q: %w", u.Name, err)
	}
	c.User = &proc.User{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	for id := range strings.FieldsSeq(ids) {
		gid, err := strconv.ParseUint(id, 10, 32)
		if err != nil {
			return fmt.Errorf("cannot list the groups of user %q: %w", u.Name, err)
		}
		c.User.Groups = append(c.User.Groups, uint32(gid))
	}
	return nil
}

// ExpandHome expands a leading ~ or ~user in path. As in a shell, the path is unchanged if the user is unknown.
func (d *Database) ExpandHome(ctx context.Context, path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, rest, _ := strings.Cut(filepath.ToSlash(path[1:]), "/")
	if home, err := os.UserHomeDir(); name == "" && err == nil {
		return filepath.Join(home, rest)
	}
	if name == "" {
		name = strconv.Itoa(os.Getuid()) // getent takes an id too
	}
	u, err := d.User(ctx, name)
	if err != nil {
		return path
	}
	return filepath.Join(u.Home, rest)
}

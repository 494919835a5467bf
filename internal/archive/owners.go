package archive

import (
	"context"
	"os"

	"example.com/cfn-bootstrap/internal/account"
	"example.com/cfn-bootstrap/internal/durable"
)

// owners turns a tar's names into this host's ids. It also remembers the names that the host lacks, each of which costs a process.
type owners struct {
	accounts      *account.Database
	root          bool
	users, groups map[string]int // -1 if unknown
}

func newOwners(accounts *account.Database) owners {
	return owners{accounts, os.Geteuid() == 0, map[string]int{"": -1}, map[string]int{"": -1}}
}

// attributes returns what a member should have at a place.
func (o owners) attributes(ctx context.Context, m member, at place) durable.Attributes {
	a := durable.NewOwner(at.dir.info)
	switch {
	case o.root && m.header != nil:
		a.UID = idOf(o.users, m.header.Uname, m.header.Uid, func() (int, error) {
			u, err := o.accounts.User(ctx, m.header.Uname)
			return u.UID, err
		})
		a.GID = idOf(o.groups, m.header.Gname, m.header.Gid, func() (int, error) {
			g, err := o.accounts.Group(ctx, m.header.Gname)
			return g.GID, err
		})
	case at.old != nil && (o.root || at.old.IsDir() || durable.AttributesOf(at.old).UID == a.UID):
		a = durable.AttributesOf(at.old)
	}
	a.Mode = m.mode
	return a
}

func idOf(known map[string]int, name string, number int, lookUp func() (int, error)) int {
	id, seen := known[name]
	if !seen {
		var err error
		if id, err = lookUp(); err != nil {
			id = -1
		}
		known[name] = id
	}
	if id < 0 {
		return number
	}
	return id
}

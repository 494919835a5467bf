package account

import "context"

// IDs caches lookups of user and group ids, including failed lookups. Call [IDs.Forget] when an account may have
// changed.
type IDs struct {
	db            *Database
	users, groups map[string]lookup
}

type lookup struct {
	id  int
	err error
}

// IDs returns an empty cache.
func (d *Database) IDs() *IDs { return &IDs{d, map[string]lookup{}, map[string]lookup{}} }

// UID returns a user's id.
func (c *IDs) UID(ctx context.Context, name string) (int, error) {
	a, known := c.users[name]
	if !known {
		u, err := c.db.User(ctx, name)
		a = lookup{u.UID, err}
		c.users[name] = a
	}
	return a.id, a.err
}

// GID returns a group's id.
func (c *IDs) GID(ctx context.Context, name string) (int, error) {
	a, known := c.groups[name]
	if !known {
		g, err := c.db.Group(ctx, name)
		a = lookup{g.GID, err}
		c.groups[name] = a
	}
	return a.id, a.err
}

// Forget empties the cache.
func (c *IDs) Forget() {
	clear(c.users)
	clear(c.groups)
}

package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/services"
)

// verifyFiles checks the restored files once more, after the undo commands have run and the services have restarted.
// Those may legitimately write to a restored file, but a file that has the run's own content again is a failure.
func (r *rollback) verifyFiles() {
	var moved []string
	compared := map[journal.Path]bool{}
	for _, record := range r.Journal.Records {
		if record.Rename != nil { // later changes at these paths don't have the state before the run as Before
			moved = append(moved, string(record.Rename.From), string(record.Rename.To))
		}
		for _, c := range changesOf(record) {
			path := string(c.Path)
			if compared[c.Path] || slices.ContainsFunc(moved, func(dir string) bool { return isWithin(path, dir) }) {
				continue
			}
			compared[c.Path] = true
			if c.keepsContent() || r.failed[path] || r.hasOldContent(c) {
				continue
			}
			if now, err := atomicfile.TakeFingerprint(path); err != nil || r.written[contentOf(now)] {
				r.fail(path, r.keepOld(c, cmp.Or(err, errors.New("something has put the run's content there again"))))
			}
		}
	}
}

// verifyServices checks that the services that were running before the run stay up for the run's settle period. A
// service that fails here, and that the rollback has not restarted yet, is restarted once: the run's files may have
// taken this long to bring it down.
func (r *rollback) verifyServices(ctx context.Context, revived map[*service]bool) {
	watched := slices.DeleteFunc(slices.Clone(r.services), func(s *service) bool {
		return !s.Running || r.down[s] || r.RunsInService(s.Name)
	})
	for len(watched) > 0 {
		var again []*service
		for i, err := range r.watchAll(ctx, watched) {
			s := watched[i]
			switch {
			case err != nil && revived[s]:
				r.down[s] = true
				r.fail("service "+s.Name, fmt.Errorf("it was running before the run, but %w", err))
			case err != nil:
				revived[s] = true
				again = append(again, s)
				r.withService(ctx, s, func(ctx context.Context, m services.Manager, _ services.Status) error {
					return r.revive(ctx, m, s, services.Restart)
				})
			}
		}
		watched = again
	}
}

func (r *rollback) watchAll(ctx context.Context, watched []*service) []error {
	settle := r.Journal.Header.CheckSettle
	ctx, cancel := withLimit(ctx, defaultLimit+2*settle)
	defer cancel()
	errs := make([]error, len(watched))
	var group sync.WaitGroup
	for i, s := range watched {
		group.Go(func() { errs[i] = services.StaysUp(ctx, s.Manager, s.Name, settle, r.Runner) })
	}
	group.Wait()
	return errs
}

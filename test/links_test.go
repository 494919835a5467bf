package test

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// TestAUserWhoKeepsSwappingALinkIn keeps swapping a user's directory with that user's link to a directory of root's,
// while runs write, prune and roll back below that path. Runs may fail, but root's directory must not change.
func TestAUserWhoKeepsSwappingALinkIn(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		const conf = "/home/app/conf"
		w := newWorld(t)
		w.sh(`useradd -m app; mkdir -p /etc/guarded/sub /srv/tree/sub; cd /srv/tree
			for dir in /etc/guarded /srv/tree; do echo "$dir" | tee "$dir"/{file,member,target,pruned} >/dev/null; done
			mkfifo fifo; ln -s member link; ln member hard; tar --owner app -cf /srv/tree.tar .
			su app -c 'cd; mkdir conf; touch conf/target; ln -s /etc/guarded other'`)
		const survey = `cd /etc/guarded; find . -printf '%p %i %m %U %s %C@\n' | sort`
		before := w.sh(survey)

		var stop atomic.Bool
		var swapping sync.WaitGroup
		swapping.Go(func() {
			for !stop.Load() {
				_ = unix.Renameat2(unix.AT_FDCWD, conf, unix.AT_FDCWD, "/home/app/other", unix.RENAME_EXCHANGE)
				_, _ = os.ReadDir("/home/app") // so that some steps get through
			}
		})
		defer swapping.Wait()
		defer stop.Store(true)
		for i := range 150 {
			version := []string{"600", "666"}[i/5%2]
			file := object{"content": version, "owner": "app"}
			w.SetMetadata("Web", marshal(t, initOf([]object{
				{"files": object{conf + "/file": file}},
				{"files": object{conf + "/new/pruned": file, conf + "/pruned": file}},
				{"files": object{"/srv/link" + version: object{"content": conf + "/target", "mode": "120" + version}}},
				{"sources": object{conf: "/srv/tree.tar"}},
				{"files": object{conf + "/member": file}, "commands": object{"a": object{"command": "false"}}},
			}[i%5])))
			w.try("cfn-init --rollback --prune " + stackFlags)
			if after := w.sh(survey); after != before {
				t.Fatalf("after run %d, root's directory is\n%s\nand was\n%s", i, after, before)
			}
		}
		w.sh("grep 'the link /home/app/conf is not followed' /var/log/cfn-init.log")
	})
}

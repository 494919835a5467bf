package test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

// TestKillRollback kills updates, rollbacks and recoveries. Whatever follows must leave the old host or the new one.
func TestKillRollback(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		random := seeded(t)
		const (
			update = "exec cfn-init --rollback --wait-settle 0 " + stackFlags
			reject = update + " --wait-for cmd:false --wait-timeout 1ms"
			byHand = "exec cfn-bootstrap rollback"
			// Any run recovers, even one with nothing to do.
			anyRun = "exec cfn-init $REPO/test/testdata/empty-config.json"
		)
		w.sh(scriptedApp)
		w.SetMetadata("Web", versionedMetadata(w, 1))
		w.sh("cfn-init " + stackFlags + "; cp -a /srv/app /srv/old; cp /run/loaded /srv/loaded")
		old := snapshot(t, "/srv/app")
		w.SetMetadata("Web", versionedMetadata(w, 2))
		windows := map[string]time.Duration{}
		timed := func(script string) {
			began := time.Now()
			w.try(script)
			windows[script] = time.Since(began)
		}
		timed(update)
		updated := snapshot(t, "/srv/app")
		timed(byHand)
		timed(reject)
		windows[anyRun] = windows[byHand]
		killAtRandom := func(script string) bool {
			cmd := w.start(script)
			time.Sleep(time.Duration(random.Int64N(int64(windows[script]))))
			kill(cmd)
			if cmd.ProcessState.Exited() {
				windows[script] = windows[script] * 95 / 100 // it was too late
				return false
			}
			windows[script] = windows[script] * 101 / 100
			return true
		}

		outcomes := map[string]int{}
		for round := 0; outcomes["kills"] < setting("KILLS", 200); round++ {
			w.sh("rm -rf /srv/app /var/lib/cfn-init; cp -a /srv/old /srv/app; cp /srv/loaded /run/loaded")
			scripts := [][]string{{update}, {reject}, {byHand}, {reject, anyRun}}[round%4]
			if scripts[0] == byHand {
				w.sh(update)
			}
			for _, script := range scripts {
				if killAtRandom(script) {
					outcomes["kills"]++
				}
			}
			if now := snapshot(t, "/srv/app"); !maps.Equal(now, old) && !maps.Equal(now, updated) {
				outcomes["half done"]++
			}
			w.eventually("! pgrep -f '/etc/init.d/[a]pp'") // a killed run's child lives on
			said := w.sh(anyRun)
			outcome, version := "old", 1
			now := snapshot(t, "/srv/app")
			if maps.Equal(now, updated) && scripts[0] != reject {
				outcome, version = "new", 2
			} else if !maps.Equal(now, old) || strings.Contains(said, "incomplete") {
				t.Fatalf("after killing %q, the next run said:\n%s\n%.2000s", scripts, said, cmp.Diff(old, now))
			}
			outcomes[outcome]++
			w.expect(fmt.Sprintf("grep -c 'version %d' /run/loaded", version), "2")
			w.expect("find /var/lib/cfn-init -name '.cfn-*' -o -name open.jsonl", "")
		}
		t.Log(outcomes)
		if outcomes["half done"] == 0 && outcomes["kills"] >= 100 {
			t.Error("no kill came in the middle of the work, so this proves nothing")
		}
	})
}

// TestRollbackOnAFullDisk leaves a little more room each time, and so fills the disk at each step of a run in turn.
func TestRollbackOnAFullDisk(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		const update = "cfn-init --rollback --wait-settle 0 " + stackFlags
		w.sh(scriptedApp)
		w.SetMetadata("Web", versionedMetadata(w, 1))
		w.sh(update + "; cp -a /srv/app /old; cp /run/loaded /loaded; mkdir /disk")
		old := snapshot(t, "/srv/app")
		w.SetMetadata("Web", versionedMetadata(w, 2))
		w.sh(update)
		updated := snapshot(t, "/srv/app")

		// Old content is kept by a link on one file system, and by a copy between two.
		for layout, links := range map[string]string{
			"both":  "ln -s /disk/srv /srv; ln -s /disk/state /var/lib/cfn-init",
			"files": "ln -s /disk/srv /srv",
			"state": "mkdir /srv; ln -s /disk/state /var/lib/cfn-init",
		} {
			failures := 0
			for room, status := 0, 1; status != 0; room += max(4, min(room/4, 32)) {
				w.sh(fmt.Sprintf(`rm -rf /srv /var/lib/cfn-init; mount -t tmpfs -o size=4m none /disk
					mkdir /disk/srv /disk/state; %s; cp -a /old /srv/app; cp /loaded /run/loaded
					fallocate -l $(($(df -k --output=avail /disk | tail -1) - %d))k /disk/filler`, links, room))
				var said string
				said, status = w.try(update)
				want, version := updated, 2
				if status != 0 {
					want, version = old, 1
					failures++
				}
				plain := status == 0 || strings.Contains(said, "no space left") && !strings.Contains(said, "incomplete")
				if now := snapshot(t, "/srv/app"); !maps.Equal(now, want) || !plain {
					t.Fatalf("%s, with %d KiB: status %d:\n%s\n%.2000s",
						layout, room, status, said, cmp.Diff(want, now))
				}
				w.expect(fmt.Sprintf("grep -c 'version %d' /run/loaded; umount /disk", version), "2")
			}
			t.Logf("%s on the full disk: %d failures", layout, failures)
			if failures < 5 {
				t.Errorf("%s: only %d runs failed, so this proves little", layout, failures)
			}
		}
	})
}

// client asks for a page until it is stopped, and counts the answers.
type client struct {
	mu      sync.Mutex
	answers map[string]int
}

func (c *client) run(t *testing.T, url string) {
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	for t.Context().Err() == nil {
		answer := "no answer"
		if response, err := web.Get(url); err == nil {
			body, _ := io.ReadAll(response.Body) // a short one is an answer of its own
			_ = response.Body.Close()
			answer = fmt.Sprint(response.StatusCode, " ", string(body))
		}
		c.mu.Lock()
		c.answers[answer]++
		c.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
	}
}

// take waits until the client gets the answer last once more, and returns the answers since the previous call.
func (c *client) take(t *testing.T, last string) (answers map[string]int) {
	t.Helper()
	count := func() int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.answers[last]
	}
	before := count()
	eventually(t, "the answer "+last, func() bool { return count() > before })
	c.mu.Lock()
	defer c.mu.Unlock()
	answers, c.answers = c.answers, map[string]int{}
	return answers
}

// TestNginxUpdates takes a real nginx through good and broken updates, under a steady client.
func TestNginxUpdates(t *testing.T) {
	onHost(t, true, func(t *testing.T) {
		w := newWorld(t)
		w.sh("tar -C " + testhost.Cache + `/nginx/root -c . | tar -C / -x --keep-directory-symlink
			mkdir -p /var/log/nginx /var/lib/nginx`)
		const url = "http://127.0.0.1:8080/"
		update := func(directive string, wantStatus int, wantSaid string) {
			t.Helper()
			const path = "/etc/nginx/conf.d/site.conf"
			w.SetMetadata("Web", marshal(t, initOf(object{
				"files":    object{path: object{"content": "server { listen 127.0.0.1:8080; " + directive + " }"}},
				"services": object{"systemd": object{"nginx": object{"ensureRunning": true, "files": []string{path}}}},
			})))
			said, status := w.try("cfn-init --rollback --wait-timeout 3s --wait-for " + url + " " + stackFlags)
			if status != wantStatus || !strings.Contains(said, wantSaid) {
				t.Fatalf("%s: exit status %d:\n%s", directive, status, said)
			}
		}
		update("return 200 one;", 0, "")
		c := &client{answers: map[string]int{}}
		go c.run(t, url)
		expectOnly := func(what, last string, others ...string) {
			t.Helper()
			answers := c.take(t, last)
			t.Logf("%s: %v", what, answers)
			for _, allowed := range append(others, last) {
				delete(answers, allowed)
			}
			if len(answers) > 0 {
				t.Errorf("%s: the client also got %v", what, answers)
			}
		}

		update("retrun 200 two;", 1, "rolled back; the host is healthy")
		expectOnly("a config that doesn't parse", "200 one")
		update("return 500 two;", 1, "rolled back; the host is healthy")
		expectOnly("a config that serves errors", "200 one", "500 two")
		update("return 200 three;", 0, "")
		expectOnly("a good config", "200 three", "200 one")
		w.sh("systemctl restart nginx; curl -fsS " + url + " | grep three")
	})
}

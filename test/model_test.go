package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/state/report"
)

// TestModel takes a host with real systemd through random sequences of updates, rollbacks, kills and other people's
// writes, and checks the rules of an update after each. CFN_TEST_SEQUENCES and CFN_TEST_SEED choose the sequences.
func TestModel(t *testing.T) {
	onHost(t, true, func(t *testing.T) {
		w := newWorld(t)
		w.sh("$REPO/test/testdata/model/furnish")
		for name, value := range map[string]any{
			// rapid's seeds within one run lie close together, so those of two runs must not.
			"seed": setting("SEED", 1) * 1_000_000, "checks": setting("SEQUENCES", 12), "steps": 10,
			"shrinktime": "1m", "nofailfile": true,
		} {
			check(t, flag.Set("rapid."+name, fmt.Sprint(value)))
		}
		seen := map[string]int{}
		rapid.Check(t, func(t *rapid.T) {
			m := newModel(t, w, seen)
			t.Repeat(map[string]func(*rapid.T){
				"": m.checkAlways, "a good update": m.goodUpdate, "a bad update": m.badUpdate, "a revert": m.revert,
				"an update of the stack alone": m.updateStack, "a plain run": m.plainRun,
				"a run of another resource": m.otherResource, "a rollback by hand": m.byHand, "a prune": m.prune,
				"a kill": m.kill, "a poll": m.poll, "a service writes": m.serviceWrites, "a rotation": m.rotate,
			})
		})
		t.Log("seen:", seen)
		for _, event := range []string{"rolled back", "unchanged", "refused by hand", "kill"} {
			if seen[event] == 0 && !t.Failed() {
				t.Errorf("no sequence came to %q, so this proves too little", event)
			}
		}
	})
}

// model is what the test knows about the host, without asking cfn-init.
type model struct {
	*world
	seen map[string]int

	// stack is the version that the stack serves, and good those that it could be reverted to.
	stack    version
	good     []version
	versions int
	updates  int
	// rejected is true if the stack's version has failed its checks since the stack's last update.
	rejected bool

	// undoable is the host's state before its newest change. It is nil unless a run with --rollback made that change,
	// and it has not been undone.
	undoable *hostState
	// killed is true if that run was killed. mayRefuse is true if a rollback may be refused, as when another resource
	// has come to rely on the change.
	killed, mayRefuse bool
	killedAt          string

	// lines maps each line that others have written, and that must be somewhere on the host, to the path it was in.
	lines      map[string]string
	ledgerRead int
	// pointedTo holds the places that messages have named.
	pointedTo   []string
	secrets     []string
	otherShares bool
}

// hostState is what a rollback must bring back.
type hostState struct {
	Files    map[string]string
	Services string
	// loaded is the configuration that the database has read, if it is running.
	loaded string
}

func newModel(t *rapid.T, w *world, seen map[string]int) *model {
	m := &model{world: w, seen: seen, lines: map[string]string{}}
	m.must(t, "wipe")
	m.rotate(t)
	m.publish(m.nextVersion(t, noFlaw))
	return m
}

// exec runs a script, and returns what it printed and its exit status.
func (m *model) exec(t *rapid.T, script string) (string, int) {
	said, status := m.try(script)
	t.Logf("%s: exit status %d\n%s", script, status, said)
	return said, status
}

func (m *model) must(t *rapid.T, script string) string {
	said, status := m.try(script)
	if status != 0 {
		t.Fatalf("%s: exit status %d\n%s", script, status, said)
	}
	return said
}

func (m *model) nextVersion(t *rapid.T, flaws ...flaw) version {
	m.versions++
	return drawVersion(t, m.versions, flaws...)
}

func (m *model) publish(v version) {
	m.stack, m.rejected = v, false
	m.updates++
	metadata := v.metadata(m.world)
	m.Update("Web", func(r *fakeaws.Resource) {
		r.Metadata, r.Status = metadata, "UPDATE_COMPLETE"
		r.Updated = time.Now().Add(time.Duration(m.updates) * time.Second)
	})
	timeout := "300ms" // checks that can't pass need no time, but those that must pass get enough for a busy machine
	if v.Flaw == noFlaw {
		m.good = append(m.good, v)
		timeout = "10s"
	}
	check(m.t, os.WriteFile("/run/model/wait-timeout", []byte(timeout), 0o600))
}

func (m *model) goodUpdate(t *rapid.T) {
	m.publish(m.nextVersion(t, noFlaw))
	m.deploy(t, "update", true)
}

func (m *model) badUpdate(t *rapid.T) {
	m.publish(m.nextVersion(t, failingStep, deadService, failingChecks, meddlingChecks))
	m.deploy(t, rapid.SampledFrom([]string{"update", "update --prune"}).Draw(t, "command"), true)
}

func (m *model) prune(t *rapid.T) {
	v := m.nextVersion(t, noFlaw)
	v.Filled, v.Shared, v.Unit = false, false, false
	m.publish(v)
	m.deploy(t, "update --prune", true)
	if exists(ctrUnit) || exists("/run/model/container") {
		t.Fatal("the dropped unit's file is still there, or it was not stopped")
	}
}

func (m *model) revert(t *rapid.T) { m.publish(rapid.SampledFrom(m.good).Draw(t, "to")) }

func (m *model) updateStack(t *rapid.T) {
	m.publish(m.nextVersion(t, noFlaw, failingStep, deadService, failingChecks))
}

func (m *model) plainRun(t *rapid.T) { m.deploy(t, "cfn-init "+stackFlags, false) }

func (m *model) serviceWrites(t *rapid.T) {
	m.must(t, "systemctl start writer")
	if m.killed && m.killedAt == "checks" { // that run's steps had ended, so undoing it leaves this file as it is
		m.undoable.Files[database] = m.observe(t).Files[database]
	}
}

func (m *model) rotate(*rapid.T) {
	m.secrets = append(m.secrets, fmt.Sprintf("secret-value-%d-of-the-model", len(m.secrets)))
	m.PutSecret("token", m.secrets[len(m.secrets)-1])
}

// before returns the state that a run which begins now finds, once it has undone a killed one.
func (m *model) before(t *rapid.T) hostState {
	if m.killed {
		return *m.undoable
	}
	return m.observe(t)
}

func (m *model) deploy(t *rapid.T, command string, rollsBack bool) {
	before, kept := m.before(t), m.keptText()
	m.exec(t, command)
	m.afterRun(t, before, kept, rollsBack)
}

// afterRun checks a run of the stack's version that has come to its end.
func (m *model) afterRun(t *rapid.T, before hostState, keptBefore string, rollsBack bool) {
	run := lastRun(t)
	if m.killed { // undoing that run may have restarted a service that writes, before this run's first step
		m.readLedger()
	}
	m.undoable, m.killed, m.mayRefuse = nil, false, false
	failsAnyway := m.stack.Flaw == failingStep || m.stack.Flaw == deadService
	if wantFailure := failsAnyway || rollsBack && m.stack.Flaw != noFlaw; wantFailure != (run.Status == report.Failed) {
		t.Fatalf("the run of %+v has %s: %s", m.stack, run.Status, run.Error)
	}
	if run.Rollback == nil {
		m.forgetOverwritten(keptBefore)
		m.checkMembers(t)
	}
	m.rejected = run.Rollback != nil && !failsAnyway
	switch {
	case run.Rollback != nil:
		m.checkRollback(t, *run.Rollback, before, m.stack.Flaw == meddlingChecks)
	case rollsBack:
		m.undoable = &before
	}
}

// forgetOverwritten stops tracking the lines in files that the stack's version is meant to overwrite.
func (m *model) forgetOverwritten(keptBefore string) {
	kept := keptBefore + m.keptText()
	for line, path := range m.lines {
		if m.stack.overwrites(path) && !strings.Contains(kept, line) {
			delete(m.lines, line)
		}
	}
}

func (m *model) checkMembers(t *rapid.T) {
	for name, want := range m.stack.members() {
		if got, err := os.ReadFile(filepath.Join(appDir, name)); string(got) != want && name != "data/app.db" {
			t.Fatalf("the member %s is %q, want %q: %v", name, got, want, err)
		}
	}
	if _, err := os.Readlink(siteConf); (err == nil) != m.stack.SiteIsLink {
		t.Fatalf("site.conf is of another kind than in version %d", m.stack.Number)
	}
}

func (m *model) checkRollback(t *rapid.T, rollback report.Rollback, before hostState, mayBeIncomplete bool) {
	places := regexp.MustCompile(`(?:the old one is|is in) (/\S+)`)
	for _, match := range places.FindAllStringSubmatch(strings.Join(rollback.Lines(), "\n"), -1) {
		m.pointedTo = append(m.pointedTo, match[1])
	}
	if rollback.Outcome != report.RolledBack {
		m.seen["incomplete"]++
		if !mayBeIncomplete {
			t.Fatalf("nothing stood in the rollback's way, but: %s", strings.Join(rollback.Lines(), "\n"))
		}
		// Its journal stays for a second try, which may or may not get further.
		m.undoable, m.mayRefuse = &before, true
		return
	}
	m.seen["rolled back"]++
	now := m.observe(t)
	if diff := cmp.Diff(before.Files, now.Files) + cmp.Diff(before.Services, now.Services); diff != "" {
		t.Fatalf("it says that it has rolled back, but (-before +now):\n%s", diff)
	}
	if now.loaded != before.loaded && !strings.Contains(now.Files[dbConf], now.loaded) {
		t.Fatalf("it says that it has rolled back, but the database has loaded %q", now.loaded)
	}
}

func (m *model) otherResource(t *rapid.T) {
	files := object{modelRoot + "/other": object{"content": rapid.SampledFrom([]string{"a", "b"}).Draw(t, "content")}}
	shares := rapid.Bool().Draw(t, "shares")
	if shares {
		files[sharedFile] = object{"content": "shared\n"}
	}
	m.SetMetadata("Other", marshal(m.t, initOf(object{"files": files})))
	before := m.before(t)
	m.must(t, "cfn-init -s demo -r Other --region us-east-1")
	m.otherShares = shares
	m.mayRefuse = m.mayRefuse || shares
	if m.killed || !cmp.Equal(before.Files, m.observe(t).Files) {
		m.undoable, m.killed = nil, false
	}
}

func (m *model) byHand(t *rapid.T) {
	untouched := m.observe(t)
	said, _ := m.exec(t, "cfn-bootstrap rollback")
	if strings.Contains(said, "nothing to undo") {
		m.seen["refused by hand"]++
		if m.undoable != nil && !m.mayRefuse {
			t.Fatal("it refuses to undo the newest change")
		}
		if diff := cmp.Diff(untouched.Files, m.observe(t).Files); diff != "" {
			t.Fatalf("it refuses, but has changed:\n%s", diff)
		}
		return
	}
	if m.undoable == nil {
		t.Fatal("it has reached past a later change")
	}
	m.seen["by hand"]++
	before := *m.undoable
	m.undoable, m.killed = nil, false
	m.checkRollback(t, parseRollback(said), before, strings.Contains(said, "changed since the run's last step"))
}

// parseRollback reads what cfn-bootstrap rollback prints, as far as the model needs it.
func parseRollback(said string) report.Rollback {
	rollback := report.Rollback{Outcome: report.Incomplete, Kept: []string{said}}
	if regexp.MustCompile(`(?m)^rolled back`).MatchString(said) {
		rollback.Outcome = report.RolledBack
	}
	return rollback
}

func (m *model) kill(t *rapid.T) {
	m.publish(m.nextVersion(t, noFlaw))
	before := m.before(t)
	m.killedAt = rapid.SampledFrom([]string{"command", "checks"}).Draw(t, "point")
	m.must(t, "rm -f /run/model/paused")
	run := m.start("KILL_AT=" + m.killedAt + " exec update >/dev/null 2>&1")
	eventually(m.t, "the run pauses", func() bool { return exists("/run/model/paused") })
	kill(run)
	m.seen["kill"]++
	m.undoable, m.killed, m.mayRefuse = &before, true, false
}

func (m *model) poll(t *rapid.T) {
	before, kept := m.before(t), m.keptText()
	deployed := m.must(t, "cat /run/model/deployed")
	m.exec(t, "cfn-hup --no-daemon")
	status, exit := m.exec(t, "cfn-hup --status")
	switch ran := deployed != m.must(t, "cat /run/model/deployed"); {
	case ran && m.rejected:
		t.Fatal("a rejected update has been deployed again")
	case ran:
		m.seen["deployed by a poll"]++
		m.afterRun(t, before, kept, true)
	case strings.Contains(status, ": unchanged"):
		m.seen["unchanged"]++
		m.checkNoDrift(t)
	case exit == 0:
		t.Fatal("the poll has neither run nor found the host unchanged, but the status is green")
	default:
		m.seen["held back"]++
	}
}

// checkNoDrift checks --drift. It ignores what is not part of a revision: others' edits to files, and a secret's value.
func (m *model) checkNoDrift(t *rapid.T) {
	said, _ := m.exec(t, "cfn-init --drift --json "+stackFlags)
	var result struct {
		Changes []struct {
			Name, Detail string
			Drift        bool
		}
	}
	if err := json.Unmarshal([]byte(said), &result); err != nil {
		t.Fatal(err)
	}
	for _, c := range result.Changes {
		byOthers := c.Name == filledFile || c.Name == appDir && c.Detail == "data/app.db" ||
			c.Name == dbConf && strings.Contains(m.observe(t).Files[dbConf], m.stack.conf())
		if c.Drift && !byOthers && c.Name != secretFile {
			t.Fatalf("cfn-hup says that nothing has changed, but %s has drifted: %s", c.Name, c.Detail)
		}
	}
}

// checkAlways checks what must hold after every action.
func (m *model) checkAlways(t *rapid.T) {
	m.readLedger()
	everything := textBelow(modelRoot) + m.keptText()
	if m.killed { // until that run is undone, the old files are in its journal
		everything += textBelow("/var/lib/cfn-init/journal")
	} else if _, status := m.try("pgrep -f '^sleep 601$'"); status == 0 {
		t.Fatal("a killed run has been undone, but its command is still running")
	}
	for line, path := range m.lines {
		if !strings.Contains(everything, line) {
			t.Fatalf("the line %s, which someone else wrote to %s, is lost", line, path)
		}
	}
	listed, _ := m.try("cfn-bootstrap status")
	for _, path := range m.pointedTo {
		if !exists(path) || !strings.Contains(listed, "\n  "+path+"\n") {
			t.Fatalf("a message has pointed to %s, which is gone or not in the status:\n%s", path, listed)
		}
	}
	if m.otherShares && !m.killed && !exists(sharedFile) {
		t.Fatal("a file that another resource declares is gone")
	}
	logs, _ := m.try("cat /var/log/cfn-*.log /var/lib/cfn-init/last-run.json")
	if i := slices.IndexFunc(m.secrets, func(s string) bool { return strings.Contains(logs+listed, s) }); i >= 0 {
		t.Fatalf("%s is in a log", m.secrets[i])
	}
}

// readLedger reads the lines that others have written since the last call.
func (m *model) readLedger() {
	ledger, _ := os.ReadFile("/run/model/ledger") // wipe has made it
	for entry := range strings.Lines(string(ledger[m.ledgerRead:])) {
		line, path, _ := strings.Cut(strings.TrimSpace(entry), " ")
		m.lines[line] = path
	}
	m.ledgerRead = len(ledger)
}

func (m *model) keptText() string { return textBelow("/var/lib/cfn-init/kept") }

func textBelow(dir string) string {
	var text strings.Builder
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a directory has none
		text.Write(content)
		return nil
	})
	return text.String()
}

// observe returns the host's files, without the lines that others have added, and its services.
func (m *model) observe(t *rapid.T) hostState {
	s := hostState{Files: map[string]string{}}
	foreign := regexp.MustCompile(`(?m)^user-\d+\n`)
	listing := m.must(t, `find /srv/model /etc/systemd/system/ ! -type d \( -path '/srv/*' -o -name 'ctr*' \) `+
		`-printf '%p %m %u %l\n'`)
	for entry := range strings.Lines(listing) {
		path, attributes, _ := strings.Cut(strings.TrimSpace(entry), " ")
		content, _ := os.ReadFile(path) // a link may lead nowhere
		s.Files[path] = attributes + "\n" + foreign.ReplaceAllString(string(content), "")
	}
	units := m.must(t, "systemctl show -p Id,ActiveState,UnitFileState,LoadState db web ctr")
	s.Services = strings.ReplaceAll(units, "=failed", "=inactive") + fmt.Sprint(exists("/run/model/container"))
	if _, status := m.try("systemctl -q is-active db"); status == 0 {
		s.loaded = m.must(t, "cat /run/model/loaded")
	}
	return s
}

func lastRun(t *rapid.T) *report.Run {
	const path = "/var/lib/cfn-init/last-run.json"
	data, _ := os.ReadFile(path) // parsing will fail
	run, err := report.Parse(path, data)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

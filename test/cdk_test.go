package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/app/rehearse"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

// project is a user's directory, outside the checkout.
type project struct {
	*testing.T
	dir string
}

// sh runs a script there, with no network but loopback, and fails if the script has tried another address.
func (p project) sh(script string) string {
	p.Helper()
	check(p.T, checkCanFail(script))
	file := filepath.Join(p.TempDir(), "script")
	check(p.T, os.WriteFile(file, []byte(`ip link set lo up
		export PATH=`+os.Getenv(binVariable)+`:`+testhost.Cache+`/cfn-lint/bin:$PATH REPO=`+repository(p.T)+`
		export AWS_EC2_METADATA_DISABLED=true CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=true
		export CDK_NOTICES=false CDK_HOME=$PWD/.cdk npm_config_offline=true npm_config_update_notifier=false
		export npm_config_cache=`+testhost.Cache+`/npm/cache npm_config_logs_max=0 npm_config_audit=false
		`+script+`
		awk '/^Ip: [0-9]/ && $13 > 0 { print "it tried to leave loopback"; exit 1 }' /proc/net/snmp`), 0o600))
	return run(p.T, p.dir, "unshare --net bash -eo pipefail "+file)
}

// rehearsal is what cfn-rehearse has printed.
type rehearsal struct {
	rehearse.Result
	// progress is UserData's output. shell is the output of the script that ran on the host at the end.
	progress, shell string
}

// rehearse runs a rehearsal on a root of the tests' cache, and then a script on its host.
func (p project) rehearse(root, args, script string) (r rehearsal) {
	p.Helper()
	dir := p.TempDir()
	check(p.T, os.WriteFile(dir+"/script", []byte(script), 0o600))
	output := run(p.T, p.dir, fmt.Sprintf("%s/cfn-rehearse --offline --root %s/%s --json --shell %s "+
		"<%s/script 2>%[5]s/progress || [ $? = 1 ]", os.Getenv(binVariable), testhost.Cache, root, args, dir))
	r.progress = run(p.T, dir, "cat progress")
	decoder := json.NewDecoder(strings.NewReader(output))
	if err := decoder.Decode(&r.Result); err != nil {
		p.Fatalf("%v: %s\n%s", err, output, r.progress)
	}
	r.shell = strings.TrimSpace(output[decoder.InputOffset():])
	return r
}

// expect compares the verdicts of all stages, and what the script has printed.
func (r rehearsal) expect(t *testing.T, verdicts, shell string) {
	t.Helper()
	var got []string
	for _, outcome := range []*rehearse.Outcome{&r.Boot, r.Update, r.Rollback, r.Rotation} {
		if outcome != nil {
			got = append(append(got, string(outcome.Verdict)), outcome.Warnings...)
		}
	}
	if strings.Join(got, " ") != verdicts || r.shell != shell || len(r.Check) > 0 {
		t.Fatalf("got %q and %q, want %q and %q\n%s\n%s", got, r.shell, verdicts, shell, r.Check, r.progress)
	}
}

// expectReason checks that the stack's update has failed, and that the gate was told why.
func (r rehearsal) expectReason(t *testing.T, step string) {
	t.Helper()
	want := "Configuration failed at: " + step + ". Afterwards: rolled back; the host is healthy."
	if got := r.Update.Signals; len(got) != 1 || got[0].Reason != want {
		t.Errorf("the signals are %+v, want one with the reason %q", got, want)
	}
}

// expectFailedInstall checks that the instance signalled the failed install to the stack, and that no Init was applied.
func (r rehearsal) expectFailedInstall(t *testing.T, message string) {
	t.Helper()
	signals := r.Boot.Signals
	heard := len(signals) == 1 && signals[0].Status == "FAILURE" && signals[0].UniqueID == fakeaws.InstanceID
	if !heard || r.Boot.Verdict != rehearse.Failure || !strings.Contains(r.progress, message) ||
		strings.Contains(r.progress, "cfn-init: ") {
		t.Errorf("%s, with the signals %+v\n%s", r.Boot.Verdict, signals, r.progress)
	}
}

func requireCDKTools(t *testing.T) {
	t.Helper()
	testhost.Require(t)
	if runtime.GOARCH != "amd64" || !exists(testhost.Cache+"/cfn-lint") || !exists(testhost.Cache+"/npm") {
		testhost.Skip(t, errors.New("this needs amd64, and test/provision with npm and micromamba"))
	}
}

// askNginx prints the site's configuration, and the statuses for the first API key and for the second.
const askNginx = `ask() { curl -so /dev/null -w '%{http_code}' -H "X-Api-Key: $1" localhost/api/; }
	echo "$(cat /etc/nginx/default.d/site.conf)" $(ask first-key) $(ask second-key) \
		$(stat -c %a /etc/nginx/default.d/api.conf) $(sha256sum </usr/local/bin/cfn-bootstrap | cut -c-64)`

// TestCDK uses the packed construct library as the walkthrough does.
func TestCDK(t *testing.T) {
	t.Parallel()
	requireCDKTools(t)
	dist, dir := t.TempDir(), t.TempDir()
	run(t, repository(t), "make dist "+linuxTargets+" DIST="+dist)
	project{t, dir}.sh(`cp -r $REPO/test/testdata/cdk-project/* $REPO/examples/cdk/* .
		npm ci --ignore-scripts; npm install --ignore-scripts ` + dist + `/cdk-cfn-bootstrap-*.tgz`)
	checksum := run(t, dist, "sha256sum <cfn-bootstrap-linux-amd64 | cut -c-64")

	t.Run("group", func(t *testing.T) { testCDKGroup(project{t, dir}, checksum) })
	t.Run("instance", func(t *testing.T) { testCDKInstance(project{t, dir}) })
	t.Run("nag", func(t *testing.T) { testCDKNag(project{t, dir}) })
}

func testCDKGroup(p project, checksum string) {
	p.sh(`synth() { sed "s/gzip on;/$2/" app.ts >$1.ts; npx cdk synth -q --no-lookups -a "npx tsx $1.ts" -o $1; }
		npx cdk synth -q --no-lookups; synth good 'gzip off;'; synth bad nonsense
		cfn-lint cdk.out/Web.template.json; cfn-init --check --strict --template cdk.out/Web.template.json`)
	const boot = "cdk.out --secret web/api-key=first-key"

	good := p.rehearse("root", boot+" --update good --rotate web/api-key=second-key", askNginx)
	good.expect(p.T, "SUCCESS SUCCESS CLEAN", "gzip off; 403 200 600 "+checksum)

	bad := p.rehearse("root", boot+" --update bad", askNginx)
	bad.expect(p.T, "SUCCESS FAILURE CLEAN", "gzip on; 200 403 600 "+checksum)
	bad.expectReason(p.T, "config config, service nginx")

	calls := slices.Concat(good.RoleCalls, bad.RoleCalls)
	comparePolicy(p.T, p.dir+"/cdk.out/Web.template.json", "Web", map[string]string{}, calls)

	p.sh(`cp -r cdk.out tampered; program=$(ls tampered/asset.*); echo >>$program`)
	p.rehearse("root", "tampered", "").expectFailedInstall(p.T, "doesn't have the checksum "+checksum)
}

// testCDKInstance uses a host like Ubuntu's, with cloud-init, dash and no AWS CLI.
func testCDKInstance(p project) {
	p.sh(`synth() { RELEASE=$2 npx cdk synth -q --no-lookups -a 'npx tsx instance.ts' -o $1; }
		synth one first; synth two second; synth three 'its 100% bad'
		cfn-lint one/One.template.json -i W3005 # CDK's Instance depends on its role, even if it also refers to it
		cfn-init --check --strict --template one/One.template.json
		mkdir -p settings/web; echo 'from a bucket' >settings/web/settings.txt`)
	const (
		boot = "one --secret /app/token=t0ken --s3 settings=settings"
		show = "command -v aws; find /srv -name '*.bak'; curl -s localhost:8080/{release,token,}; " +
			"cat /srv/motd /srv/settings /root/token"
		rest = "<h1>From an asset</h1>\nfrom a file\nfrom a bucket\nt0ken"
	)
	good := p.rehearse("cloud/root", boot+" --update two --rotate /app/token=rotated", show)
	good.expect(p.T, "SUCCESS SUCCESS CLEAN", "secondrotated"+rest)
	if !strings.Contains(good.progress, "+ install_cfn_bootstrap") {
		p.Errorf("UserData wasn't traced:\n%s", good.progress)
	}
	for _, key := range []string{fakeaws.RoleSecret, fakeaws.SessionToken} {
		if strings.Contains(good.progress, key) {
			p.Errorf("UserData's trace has %s:\n%s", key, good.progress)
		}
	}

	bad := p.rehearse("cloud/root", boot+" --update three", show)
	bad.expect(p.T, "SUCCESS FAILURE CLEAN", "firstt0ken"+rest)
	bad.expectReason(p.T, "waiting for the host to be healthy")

	calls := slices.Concat(good.RoleCalls, bad.RoleCalls)
	comparePolicy(p.T, p.dir+"/one/One.template.json", "One", map[string]string{}, calls)
}

// testCDKNag expects findings about the app's own resources, which shows that the rules have run, and none about ours.
func testCDKNag(p project) {
	p.sh(`cat app.ts - >nag.ts <<'END'
import { Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
Validations.of(stack.node.root).addPlugins(new AwsSolutionsChecks());
END
		npx cdk synth -q --no-lookups -a 'npx tsx nag.ts' -o nag || [ $? = 1 ]`)
	data, err := os.ReadFile(p.dir + "/nag/validation-report.json")
	check(p.T, err)
	var report struct {
		PluginReports []struct {
			Violations []struct {
				RuleName            string
				ViolatingConstructs []struct{ ConstructPath string }
			}
		}
	}
	check(p.T, json.Unmarshal(data, &report))
	var found []string
	for _, plugin := range report.PluginReports {
		for _, violation := range plugin.Violations {
			for _, construct := range violation.ViolatingConstructs {
				found = append(found, construct.ConstructPath+" "+violation.RuleName)
			}
		}
	}
	slices.Sort(found)
	want := []string{
		"Web/ApiKey/Resource AwsSolutions-SMG4", "Web/Group/ASG AwsSolutions-AS3", "Web/Group/ASG AwsSolutions-EC26",
		"Web/Vpc/Resource AwsSolutions-VPC7",
	}
	if !slices.Equal(found, want) {
		p.Errorf("cdk-nag found %q, want %q", found, want)
	}
}

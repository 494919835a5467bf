package hupconf

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/format/ini"
)

func load(t *testing.T, main, hooks string) (Config, string) {
	t.Helper()
	var r ini.Reader
	var mainFile, hooksFile ini.Config
	if !r.Add(&mainFile, "cfn-hup.conf", []byte("[main]\n"+main)) || !r.Add(&hooksFile, "hooks.conf", []byte(hooks)) {
		t.Fatal(r.Problems)
	}
	config := ReadMain(&r, &mainFile, "cfn-hup.conf")
	config.Hooks = ReadHooks(&r, &hooksFile)
	return config, fmt.Sprint(r.Problems)
}

const hook = "[h]\ntriggers=post.add\npath=Resources.Web\naction=x\n"

func TestSettings(t *testing.T) {
	c, problems := load(t, "stack=s\nrole=r\ncredential-file=f\ninterval=30s\numask=27\nhttps-proxy=p:1\nverbose=Yes",
		hook+"[i]\ntriggers=post.add\npath=resources.Web.METADATA.a.b\naction=x\ntimeout=90")
	got := fmt.Sprintf("%q %q %v %o %s %v %s %s %v",
		c.API.Role, c.API.CredentialFile, c.Interval, c.Umask, c.API.HTTPSProxy, c.Verbose,
		c.Hooks[1].Part, c.Hooks[1].Below, c.Hooks[1].Timeout)
	if want := `"r" "" 30s 27 p:1 true METADATA a.b 1m30s`; got != want || problems != "[]" {
		t.Errorf("got %s and %s, want %s", got, problems, want)
	}
}

func TestFleetKeys(t *testing.T) {
	c, problems := load(t, "stack=s", "[DEFAULT]\nspread=600\n"+hook+"backoff=1h\non-failure=page 100%%")
	got := fmt.Sprint(c.Hooks[0].Spread, " ", c.Hooks[0].Backoff, " ", c.Hooks[0].OnFailure)
	if want := "10m0s 1h0m0s page 100%"; got != want || problems != "[]" {
		t.Errorf("got %s and %s, want %s", got, problems, want)
	}
}

func TestProblems(t *testing.T) {
	for _, c := range []struct{ main, hooks, want string }{
		{"region=x", hook, "cfn-hup.conf:1:1: error: [main] needs stack"},
		{"stack=s\n region=x", hook, "continues on the next line"},
		{"stack=s\ninterval=0", hook, "cfn-hup.conf:3:1: error: interval must be"},
		{"stack=s", hook + "spread=soon", "hooks.conf:5:1: warning: spread is ignored"},
		{"stack=s", hook + "backoff=-1m", "hooks.conf:5:1: warning: backoff is ignored"},
		{"stack=s", hook + "on_failure=x", `did you mean "on-failure"?`},
		{"stack=s\numask=1000", hook, "umask must be octal"},
		{"stack=s\nintervall=1", hook, `warning: unknown key "intervall", ignored; did you mean "interval"?`},
		{"stack=s", hook + "[i]\ntriggers=post.add", "hooks.conf:5:1: error: hook [i] is skipped: it has no path"},
		{"stack=s", hook + "[i]\ntriggers=on.command\npath=x\naction=x", "Elastic Beanstalk"},
		{"stack=s", strings.Replace(hook, "add", "updat", 1), `did you mean "post.update"?`},
		{"stack=s", strings.Replace(hook, "Web", "Web.Properties", 1), "hooks.conf:3:1: error: the path of hook [h]"},
	} {
		if _, problems := load(t, c.main, c.hooks); !strings.Contains(problems, c.want) {
			t.Errorf("got %s, want %s", problems, c.want)
		}
	}
}

func TestIsHookFile(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "a.conf a a.ini old 10-a.backup.conf",
		false: "a.conf.bak a.bak2 a~ .a.swp #a# .#a a.rpmnew a.dpkg-old a.ucf-dist",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsHookFile(name) != want {
				t.Errorf("%s is not %v", name, want)
			}
		}
	}
}

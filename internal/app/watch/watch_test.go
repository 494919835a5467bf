package watch

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/format/ini"
)

const hookPath = hooksDir + "/cfn-init-Web.conf"

func newBuilder() builder {
	log, _ := test.NewNullLogger()
	b := builder{
		Options: Options{Interval: time.Minute},
		Run:     Run{Resource: "Web", ConfigSets: []string{"default"}},
		host:    host{root: fstest.MapFS{}, bin: "/bin", systemd: true},
		log:     log,
	}
	b.AWS.Stack = "arn:aws:cloudformation:us-east-1:1:stack/demo/id"
	return b
}

func (b *builder) onDisk(name, text string) {
	b.root = fstest.MapFS{name[1:]: {Data: []byte(text)}}
}

func (b *builder) inMetadata(name, text string) {
	b.Configs = []*initconfig.Config{{Files: file(name, 0o644, text)}}
}

func filesOf(t *testing.T, b builder) map[string]string {
	t.Helper()
	config, err := b.build()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range config.Files {
		files[f.Name] = f.Content.V
	}
	return files
}

func parse(t *testing.T, text string) (*ini.Reader, *ini.Config) {
	t.Helper()
	var r ini.Reader
	var c ini.Config
	if !r.Add(&c, "f", []byte(text)) {
		t.Fatal(r.Problems)
	}
	return &r, &c
}

func TestTextSurvivesTheFileAndTheShell(t *testing.T) {
	awkward := []string{
		"--plain=a", "it's", `"$HOME" ; # \n`, "`false` $(false)", "100% %(path)s %%", " padded ", "é",
		"one\n# two\n[three]\r\n'four\\c", "\xff1",
	}
	b := newBuilder()
	b.Flags = awkward
	hooks := hupconf.ReadHooks(parse(t, filesOf(t, b)[hookPath]))
	script := strings.Replace(hooks[0].Action.Text, "/bin/cfn-init", `printf '%s|'`, 1)
	got, err := exec.Command("/bin/sh", "-c", script).Output()
	if want := strings.Join(awkward, "|") + "|"; string(got) != want || err != nil {
		t.Errorf("the arguments are %q, %v; want %q", got, err, want)
	}

	for _, value := range awkward {
		b.environment = []string{"https_proxy=" + value, "AWS_SECRET_ACCESS_KEY=secret"}
		script := filesOf(t, b)[environmentPath] + `printf %s "$https_proxy"`
		got, err := exec.Command("/bin/sh", "-c", script).Output()
		if string(got) != value || err != nil || strings.Contains(script, "secret") {
			t.Errorf("%s gives %q, %v", script, got, err)
		}
	}
}

func TestTheDaemonSignsAsTheRunDid(t *testing.T) {
	b := newBuilder()
	b.AWS.Role = "loses"
	b.AWS.CredentialFile = "/keys"
	b.AWS.Proxies.HTTPS = "user:p%%40@proxy:1"
	r, c := parse(t, filesOf(t, b)[mainPath])
	got := hupconf.ReadMain(r, c, "f")
	want := hupconf.API{Stack: b.AWS.Stack, CredentialFile: "/keys", HTTPSProxy: b.AWS.Proxies.HTTPS}
	if got.API != want || got.Interval != time.Minute || len(r.Problems) > 0 {
		t.Errorf("got %+v, %v", got, r.Problems)
	}
}

func TestOtherPeoplesFilesStay(t *testing.T) {
	for theirs, ours := range map[string]string{
		mainPath: mainPath, environmentPath: environmentPath,
		unitPath: unitPath, "/lib/systemd/system/cfn-hup.service": unitPath, initScriptPath: unitPath,
	} {
		for _, provide := range []func(*builder, string, string){(*builder).onDisk, (*builder).inMetadata} {
			b := newBuilder()
			b.environment = []string{"no_proxy=x"}
			b.onDisk(ours, filesOf(t, b)[ours])
			if filesOf(t, b)[ours] == "" {
				t.Errorf("our own %s is not kept up", ours)
			}
			provide(&b, theirs, "[main]\nstack=demo")
			if filesOf(t, b)[ours] != "" {
				t.Errorf("%s is written in spite of %s", ours, theirs)
			}
		}
	}
}

func TestAConfigurationThatWouldMissUpdatesIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[main]\nstack=other": "watches stack other and not demo",
		"[main]\nregion=x":    "would not start",
		"stack=demo":          "would not start",
	} {
		b := newBuilder()
		b.onDisk(mainPath, text)
		if _, err := b.build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheMetadatasOwnHooksCauseAReload(t *testing.T) {
	b := newBuilder()
	b.inMetadata(hooksPath, "[DEFAULT]\nspread=1m")
	before := filesOf(t, b)[hookPath]
	b.inMetadata(hooksPath, "[DEFAULT]\nspread=2m")
	if filesOf(t, b)[hookPath] == before {
		t.Error("the hook's file is the same")
	}
}

func TestConfigSetsThatLookAlikeHaveHooksOfTheirOwn(t *testing.T) {
	const plain = hooksDir + "/cfn-init-Web-a-b.conf"
	list, single := newBuilder(), newBuilder()
	list.ConfigSets, single.ConfigSets = []string{"a", "b"}, []string{"a-b"}
	for writer, text := range map[string]string{
		"this release":       filesOf(t, list)[plain],
		"an earlier release": marker + "[cfn-init-Web-a-b]\naction=/bin/cfn-init '--configsets=a, b' --watch=15m\n",
	} {
		list.onDisk(plain, text)
		single.onDisk(plain, text)
		if hookPathOf(list.hookName()) != plain || hookPathOf(single.hookName()) == plain {
			t.Errorf("after %s, a,b has %s and a-b has %s", writer, list.hookName(), single.hookName())
		}
	}
}

func TestTheHookNamesItsConfigSets(t *testing.T) {
	b := newBuilder()
	b.ConfigSets = []string{"100% a", "line\nbreak"}
	hooks := hupconf.ReadHooks(parse(t, filesOf(t, b)[hookPathOf(b.hookName())]))
	if !slices.Equal(hooks[0].ConfigSets, b.ConfigSets) {
		t.Errorf("got %q", hooks[0].ConfigSets)
	}
}

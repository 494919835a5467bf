//go:build windows

// Package windows tests the helpers on Windows or under Wine. It installs the MSI that lies beside it, and changes
// C:\cfn and the services, so it is only for a host that will be thrown away. It talks to nothing but loopback.
package windows

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

const (
	installDir = `C:\Program Files\Amazon\cfn-bootstrap`
	// nextBoot is a directory that exists once the tests have left a run to resume after a reboot.
	nextBoot = `C:\cfn-test-reboot`
)

// object is a piece of Metadata.
type object = map[string]any

func TestMain(m *testing.M) {
	throwaway := flag.Bool("throwaway", false, "confirm that this host may be changed")
	service := flag.String("service", "", "be the service of this name, for a test")
	flag.String("earlier", "", "the MSI of an earlier release, to upgrade from")
	flag.Parse()
	if *service != "" {
		os.Exit(serve(*service))
	}
	if !*throwaway {
		fmt.Println("These tests install cfn-bootstrap and change this host. Run them as an administrator, with\n" +
			"-throwaway -test.v, on one that you will throw away. Then reboot, and run them once more.")
		os.Exit(2)
	}
	if exists(nextBoot) {
		_ = flag.Set("test.run", "^TestAfterReboot") // the flag exists
	} else {
		_ = flag.Set("test.skip", "^TestAfterReboot")
		if err := msiexec("/i"); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
	m.Run()
}

// msiexec installs or removes the MSI that was released with this program.
func msiexec(verb string, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return msiexecOn(strings.TrimSuffix(self, "-test.exe")+".msi", verb, args...)
}

func msiexecOn(msi, verb string, args ...string) error {
	if err := exec.Command("msiexec", append([]string{verb, msi, "/qn"}, args...)...).Run(); err != nil {
		return fmt.Errorf("msiexec %s %s: %w", verb, msi, err)
	}
	return nil
}

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came true: %s", what)
		}
	}
}

// world is a stand-in for AWS, a directory, and an environment that sends the programs' requests only to the stand-in.
type world struct {
	*fakeaws.Server
	t   *testing.T
	dir string
	env []string
}

func newWorld(t *testing.T) *world { return newWorldIn(t, t.TempDir()) }

func newWorldIn(t *testing.T, dir string) *world {
	t.Helper()
	server, err := fakeaws.Start()
	check(t, err)
	t.Cleanup(server.Close)
	env, err := server.Environment(dir)
	check(t, err)
	env = slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, "CFN_BOOTSTRAP_VAR=") })
	env = append(env, "PATH="+installDir+";"+os.Getenv("PATH"))
	return &world{server, t, dir, append(os.Environ(), env...)}
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

// run runs one of the helpers, which must exit with the given status, and returns what it printed.
func (w *world) run(status int, helper string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(filepath.Join(installDir, helper+".exe"), args...)
	cmd.Env = w.env
	cmd.Dir = w.dir
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		w.t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		w.t.Fatalf("%s %q exited with %d, want %d:\n%s", helper, args, got, status, output)
	}
	return string(output)
}

func metadata(config object) string {
	data, _ := json.Marshal(object{"AWS::CloudFormation::Init": object{"config": config}}) // it is plain data
	return string(data)
}

// apply makes config the stack's only one, and runs cfn-init.
func (w *world) apply(status int, config object, flags ...string) string {
	w.t.Helper()
	w.SetMetadata("Web", metadata(config))
	return w.run(status, "cfn-init", append([]string{"--stack", "demo", "--resource", "Web"}, flags...)...)
}

// command returns a Metadata command that doesn't pause for a reboot.
func command(program any) object { return object{"command": program, "waitAfterCompletion": "0"} }

func (w *world) write(name, content string) {
	w.t.Helper()
	check(w.t, os.WriteFile(w.path(name), []byte(content), 0o666))
}

func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name)) // a missing file differs from what is expected
	return string(data)
}

func (w *world) expect(name, want string) {
	w.t.Helper()
	if got := w.read(name); got != want {
		w.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (w *world) expectIn(text string, wanted ...string) {
	w.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			w.t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

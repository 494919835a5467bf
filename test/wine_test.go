package test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

// TestWine runs the release's own tests for Windows, with a restart of Wine for the reboot.
func TestWine(t *testing.T) {
	t.Parallel()
	testhost.Require(t)
	if runtime.GOARCH != "amd64" {
		t.Skip("Wine needs an amd64 machine for amd64 programs")
	}
	dist := t.TempDir()
	run(t, repository(t), fmt.Sprintf(`make dist DIST=%s TARGETS=windows/amd64
		make dist DIST=%[1]s/earlier TARGETS=windows/amd64 VERSION=0.0.1`, dist))
	t.Run("without wixl", func(t *testing.T) { buildWithoutWixl(t, dist) })
	const earlier = "/earlier/cfn-bootstrap-0.0.1-windows-amd64.msi"
	if row := run(t, dist, "msiinfo export ."+earlier+" File"); !strings.Contains(row, "\t0.0.1.0\t1033\t") {
		t.Errorf("the File table lacks the version:\n%s", row)
	}
	programs, err := filepath.Glob(dist + "/*-test.exe")
	check(t, err)
	h, err := testhost.Start(testhost.Options{Root: "wine/root", Shared: []string{dist}})
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })

	for _, last := range []string{"TestBeforeReboot", "TestAfterRebootUpgrade"} {
		tests := h.Command("boot-wine", programs[0], "-throwaway", "-test.v", "-test.timeout=20m",
			"-earlier", "Z:"+strings.ReplaceAll(dist+earlier, "/", `\`))
		output, err := tests.CombinedOutput()
		t.Logf("under Wine:\n%s", output)
		if err != nil || !strings.Contains(string(output), "--- PASS: "+last+" ") {
			t.Fatalf("the tests failed, or did not run: %v", err)
		}
	}
	check(t, h.StayedOnLoopback())
}

// buildWithoutWixl expects all but the MSI, and the same bytes as in dist.
func buildWithoutWixl(t *testing.T, dist string) {
	said := run(t, t.TempDir(), fmt.Sprintf(`mkdir bin; ln -s $(command -v go git make) bin
		CGO_ENABLED=0 PATH=$PWD/bin make -C %s dist DIST=$PWD/out TARGETS=windows/amd64
		grep -v msi %s/SHA256SUMS | diff - out/SHA256SUMS`, repository(t), dist))
	if !strings.Contains(said, "Left out: cfn-bootstrap-") || !strings.Contains(said, ".msi, as wixl is missing") {
		t.Errorf("make said:\n%s", said)
	}
}

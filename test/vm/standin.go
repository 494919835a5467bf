package main

import (
	"fmt"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

// serveStandIn runs in the guest, and keeps the signals where they outlast its reboot.
func serveStandIn() error {
	data, err := os.ReadFile("/opt/test/metadata.yaml")
	if err != nil {
		return err
	}
	metadata, err := document.Parse("metadata.yaml", data)
	if err != nil {
		return err
	}
	signals, err := os.OpenFile("/root/signals", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	s, err := testhost.StartFakeAWS()
	if err != nil {
		return err
	}
	s.SetMetadata("Web", pyvalue.JSON(template.AsServed(metadata)))
	s.Change(func(c *fakeaws.Config) {
		c.OnSignal = func(signal fakeaws.Signal) { fmt.Fprintln(signals, signal.Resource, signal.Status) }
	})
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	select {}
}

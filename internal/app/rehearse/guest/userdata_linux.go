package guest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/format/userdata"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

const (
	scriptsDir = instanceDir + "scripts"
	// bootedMark is a file that exists once the helpers are installed, and ranMark once the scripts have been started.
	bootedMark = "/var/lib/cfn-rehearse/booted"
	ranMark    = "/var/lib/cfn-rehearse/ran"
)

// runUserData stands in for cloud-init: it runs boothooks at each boot, and then scripts at the first.
func runUserData(plan Plan) error {
	first := !exists(ranMark)
	if err := writeFile(ranMark, nil, 0o644); err != nil {
		return err
	}
	log, err := openForAppend(outputLog)
	if err != nil {
		return err
	}
	defer log.Close()
	parts := userdata.Split(decompress(plan.UserData))
	emitSkipped(parts)
	scripts := slices.DeleteFunc(slices.Clone(parts), func(p userdata.Part) bool { return p.Kind != userdata.Script })
	kinds := []userdata.Kind{userdata.Boothook}
	if first {
		kinds = append(kinds, userdata.Script)
	}
	for _, kind := range kinds {
		for i, part := range parts {
			if part.Kind == kind {
				failure := runPart(fmt.Sprintf("part-%03d", i+1), part, log)
				emit(failureOfScript(failure, kind == userdata.Script && len(scripts) == 1))
			}
		}
	}
	return nil
}

// decompress gunzips data. It returns data unchanged if that fails.
func decompress(data []byte) string {
	if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if text, err := io.ReadAll(r); err == nil {
			return string(text)
		}
	}
	return string(data)
}

func emitSkipped(parts []userdata.Part) {
	for _, part := range parts {
		switch part.Kind {
		case userdata.CloudConfig:
			emit(event.Event{Skipped: "cloud-config"})
		case userdata.Other:
			emit(event.Event{Skipped: "a part that only cloud-init can read, such as an #include"})
		}
	}
}

// runPart runs one script or boothook, and returns its failure, or nil. The caller continues after a failure, as
// cloud-init does. A script that a shutdown kills has not failed.
func runPart(name string, part userdata.Part, log *os.File) *event.Failure {
	text := part.Text
	if part.Kind == userdata.Boothook {
		text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "#cloud-boothook")) + "\n"
		if !strings.HasPrefix(text, "#!") {
			text = "#!/bin/sh\n" + text
		}
	}
	emit(event.Event{Ran: true})
	path := filepath.Join(scriptsDir, name)
	err := writeFile(path, []byte(strings.ReplaceAll(text, "\r\n", "\n")), 0o700)
	if err == nil {
		script := exec.Command(path)
		script.Stdout = log
		script.Stderr = log
		err = script.Run()
	}
	if err == nil || systemd.ShuttingDown(context.Background()) {
		return nil
	}
	return &event.Failure{Step: "UserData, " + name, Error: err.Error()}
}

func failureOfScript(failure *event.Failure, isOnlyScript bool) event.Event {
	if isOnlyScript {
		return event.Event{Script: failure}
	}
	return event.Event{Part: failure}
}

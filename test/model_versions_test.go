package test

import (
	"archive/tar"
	"bytes"
	"fmt"

	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

// The paths of the model-based test. testdata/model/furnish has the services and scripts that use them.
const (
	modelRoot  = "/srv/model"
	dbConf     = modelRoot + "/db.conf"
	appDir     = modelRoot + "/app"
	database   = appDir + "/data/app.db"
	siteConf   = appDir + "/site.conf"
	filledFile = modelRoot + "/filled"
	sharedFile = modelRoot + "/shared"
	secretFile = modelRoot + "/secret"
	ctrUnit    = "/etc/systemd/system/ctr.service"
)

// flaw is what is wrong with a version.
type flaw string

const (
	noFlaw        flaw = ""
	failingStep   flaw = "a failing step"
	deadService   flaw = "a service that doesn't start"
	failingChecks flaw = "failing checks"
	// With meddlingChecks, something also writes to the bad file during the checks, so the rollback is incomplete.
	meddlingChecks flaw = "failing checks that write"
)

// version is one version of the resource Web's Metadata.
type version struct {
	Number int
	Flaw   flaw
	// These say which files it declares besides the usual ones.
	Filled, Shared, Unit bool
	// SiteIsLink is true if the archive's site.conf is a symbolic link.
	SiteIsLink bool
	// These say what else happens to the run's files during the run.
	ServiceWrites, CommandMoves, OldFileGrows, OwnerChanges bool
}

func drawVersion(t *rapid.T, number int, flaws ...flaw) version {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	return version{
		Number: number, Flaw: rapid.SampledFrom(flaws).Draw(t, "flaw"),
		Filled: flag("filled"), Shared: flag("shared"), Unit: flag("unit"), SiteIsLink: flag("link"),
		ServiceWrites: flag("service writes"), CommandMoves: flag("command moves"),
		OldFileGrows: flag("old file grows"), OwnerChanges: flag("owner changes"),
	}
}

func (v version) conf() string {
	words := map[flaw]string{
		deadService: "broken", failingChecks: "starts unhealthy", meddlingChecks: "starts unhealthy meddles",
	}[v.Flaw]
	if words == "" {
		words = "starts"
	}
	if v.ServiceWrites {
		words += " writes"
	}
	return fmt.Sprintln("version", v.Number, words)
}

// members returns the files in the version's archive. Where site.conf is a link, it leads to default.conf.
func (v version) members() map[string]string {
	members := map[string]string{
		"default.conf": fmt.Sprintln("default", v.Number), "data/app.db": fmt.Sprintln("seed", v.Number),
	}
	if !v.SiteIsLink {
		members["site.conf"] = fmt.Sprintln("site", v.Number)
	}
	return members
}

func (v version) archive() []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data) // writing to memory can't fail
	for _, name := range []string{"data/app.db", "default.conf", "site.conf"} {
		content, isFile := v.members()[name]
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		if !isFile {
			header.Typeflag, header.Linkname = tar.TypeSymlink, "default.conf"
		}
		_ = w.WriteHeader(header)
		fmt.Fprint(w, content)
	}
	_ = w.Close()
	return data.Bytes()
}

// overwrites reports whether applying the version replaces what others have written to a path.
func (v version) overwrites(path string) bool { return path != filledFile || v.Filled }

// metadata serves the version's archive, and returns its Metadata.
func (v version) metadata(w *world) string {
	location := fmt.Sprintf("files.example.test/%d.tar", v.Number)
	w.Serve(location, fakeaws.Content{Body: v.archive()})
	files := object{dbConf: object{"content": v.conf()}, secretFile: object{"content": "{{instance:ssm:token}}"}}
	migrated := fmt.Sprint(modelRoot, "/migrated-", v.Number)
	commands := object{
		"1-note":    object{"command": fmt.Sprintf("echo %d >>/run/model/deployed; cat %s", v.Number, secretFile)},
		"2-migrate": object{"command": "touch " + migrated, "test": "test ! -e " + migrated, "undo": "rm " + migrated},
		"8-pause":   object{"command": "pause command 601"},
		"9-verify":  object{"command": fmt.Sprint(v.Flaw != failingStep)},
	}
	units := object{
		"db":  object{"ensureRunning": true, "enabled": true, "files": []string{dbConf}},
		"web": object{"ensureRunning": true},
	}
	for name, c := range map[string]struct {
		wanted  bool
		command string
	}{
		"3-fill":  {v.Filled, "scribble " + filledFile},
		"4-move":  {v.CommandMoves, fmt.Sprintf("touch /srv/old; scribble /srv/old %s; mv /srv/old %[1]s", database)},
		"5-grow":  {v.OldFileGrows, "scribble " + dbConf + ".bak " + dbConf},
		"6-chown": {v.OwnerChanges, "chown mail " + dbConf},
	} {
		if c.wanted {
			commands[name] = object{"command": c.command}
		}
	}
	if v.Filled {
		files[filledFile] = object{"content": "empty\n"}
	}
	if v.Shared {
		files[sharedFile] = object{"content": "shared\n"}
	}
	if v.Unit {
		files[ctrUnit] = object{"content": "[Service]\nType=oneshot\nRemainAfterExit=yes\n" +
			"ExecStart=/bin/touch /run/model/container\nExecStop=/bin/rm /run/model/container\n" +
			"[Install]\nWantedBy=multi-user.target\n"}
		units["ctr"] = object{"ensureRunning": true}
	}
	return marshal(w.t, initOf(object{
		"sources": object{appDir: "http://" + location}, "files": files, "commands": commands,
		"services": object{"sysvinit": units},
	}))
}

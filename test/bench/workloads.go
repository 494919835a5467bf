package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

type workload struct {
	name     string
	oursOnly bool
	run      func(bench) result
}

const (
	runInit    = "cfn-init -s demo -r Web --region us-east-1"
	wipe       = "rm -rf /data"
	archiveURL = "https://files.example.test/a"
)

func workloads() []workload {
	fresh := timing{before: wipe, command: runInit}
	again := timing{command: runInit}
	rollback := timing{before: wipe, command: runInit + " --rollback"}
	const outdate = `[ ! -d /data ] || find /data -type f ! -name '*.bak' -exec truncate -s 100 {} +`
	update := timing{before: outdate, command: runInit}
	updateWithRollback := timing{before: outdate, command: runInit + " --rollback"}
	install := timing{
		before: "rpm -qa 'bulk*' | xargs -r rpm -e", command: runInit,
		floor: strings.Fields("yum -y install bulk1 bulk2 bulk3 bulk4 bulk5 bulk6 bulk7 bulk8 bulk9 bulk10"),
	}
	unpack := timing{
		before: wipe, command: runInit,
		floor: []string{"bash", "-eo", "pipefail", "-c", "mkdir /data; curl -fsS " + archiveURL + " | tar -xzC /data"},
	}
	return slices.Concat([]workload{
		{"signal", false, func(bench) result {
			return timing{command: "cfn-signal -e 0 --stack demo --resource Web --region us-east-1"}.measure()
		}},
		{"hup-poll", false, func(b bench) result {
			b.hook()
			return timing{command: "cfn-hup --no-daemon"}.measure()
		}},
		{"20-files", false, files(20, fresh)},
		{"4000-files", false, files(4000, fresh)},
		{"4000-files-again", false, files(4000, again)},
		{"yum-10", false, packages("yum", install)},
		{"yum-10-again", false, packages("yum", again)},
		{"apt-10-again", false, packages("apt", again)},
		{"30-downloads", false, downloads(30)},
		{"large-download", false, largeDownload},
		{"archive", false, archive(1, unpack)},
		{"archive-again", false, archive(1, again)},
		{"chatty-command", false, chatty(200_000)},

		{"20-files-rollback", true, files(20, rollback)},
		{"archive-rollback", true, archive(1, rollback)},
		{"20-files-update", true, files(20, update)},
		{"20-files-update-rollback", true, files(20, updateWithRollback)},
		{"4000-files-update", true, files(4000, update)},
		{"4000-files-update-rollback", true, files(4000, updateWithRollback)},

		{"40000-files", true, files(40_000, fresh)},
		{"40000-files-again", true, files(40_000, again)},
		{"300-downloads", true, downloads(300)},
		{"archive-x10", true, archive(10, fresh)},
		{"archive-x10-again", true, archive(10, again)},
		{"chatty-command-x10", true, chatty(2_000_000)},
		{"masking-1-password", true, masking(1, rand.Text)},

		{"2GiB-download", true, huge(`"files": {"/data/f": {"source": "http://files.example.test/huge"}}`)},
		{"2GiB-archive", true, huge(`"sources": {"/data": "http://files.example.test/huge"}`)},
		{"check-template", true, func(bench) result {
			template := os.Getenv("EXAMPLES") + "/custom-resource/template.yaml"
			return timing{command: "cfn-init --check --template " + template}.measure()
		}},
		{"limit-size", true, limit("16 MiB", `head -c 1G /dev/zero >m`)},
		{"limit-nesting", true, limit("100 levels", `head -c 16000000 /dev/zero | tr '\0' '[' >m`)},
		{"limit-configs", true, limit("10,000 configs", `{
			echo 'AWS::CloudFormation::Init: {c: {}, configSets: {default: {ConfigSet: s60}, s0: c'
			for i in {1..60}; do echo "  , s$i: [{ConfigSet: s$((i-1))}, {ConfigSet: s$((i-1))}]"; done
			echo '  }}'; } >m`)},
		{"limit-aliases", true, limit("100,000 nodes",
			`{ echo 'a0: &a0 x'; for i in {1..60}; do echo "a$i: &a$i [*a$((i-1)), *a$((i-1))]"; done; } >m`)},
		{"limit-nodes", true, limit("100,000 nodes", `{ echo 'a:'; yes -- '- x' | head -n 4000000; } >m`)},
		{"limit-nodes-inline", true, limit("100,000 nodes",
			`{ printf -- '- ['; yes x, | tr -d '\n' | head -c 16000000; } >m`)},
		{"limit-json-values", true, limit("500,000 values",
			`{ printf '{"a": ['; yes 0, | tr -d '\n' | head -c 16000000; echo '0]}'; } >m`)},
		{"limit-members", true, limit("1,000,000 members", `python3 -c 'import sys, tarfile
for i in range(1000001): sys.stdout.buffer.write(tarfile.TarInfo(str(i)).tobuf())' | gzip -1 >a.tgz
			echo 'AWS::CloudFormation::Init: {config: {sources: {/data: a.tgz}}}' >m`)},
	}, growthWorkloads(), []workload{
		{"hup-10000-polls", true, bench.hupSoak},
		{"bridge-1000-requests", true, bench.bridgeLoad},
	})
}

func (b bench) config(sections string) {
	b.SetMetadata("Web", `{"AWS::CloudFormation::Init": {"config": {`+sections+`}}}`)
}

func (b bench) hook() {
	b.config("")
	sh(`mkdir -p /etc/cfn; printf '[main]\nstack=demo\nregion=us-east-1\n' >/etc/cfn/cfn-hup.conf
		printf '[a]\ntriggers=post.update\npath=Resources.Web.Metadata\naction=true\n' >/etc/cfn/hooks.conf`)
}

func entries(count int, entry func(i int) string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = entry(i)
	}
	return "{" + strings.Join(list, ", ") + "}"
}

// files is a workload that writes 200-byte files in 20 directories, and then runs five commands.
func files(count int, t timing) func(bench) result {
	return func(b bench) result {
		b.config(`"files": ` + entries(count, func(i int) string {
			return fmt.Sprintf(`"/data/%d/%d": {"content": %q, "mode": "000640", "owner": "root"}`,
				i%20, i, strings.Repeat("key=value\n", 20))
		}) + `, "commands": ` + entries(5, func(i int) string { return fmt.Sprintf(`"%d": {"command": "true"}`, i) }))
		return t.measure()
	}
}

func packages(manager string, t timing) func(bench) result {
	return func(b bench) result {
		list := entries(10, func(i int) string { return fmt.Sprintf(`"bulk%d": []`, i+1) })
		b.config(fmt.Sprintf(`"packages": {%q: %s}`, manager, list))
		return t.measure()
	}
}

// downloads is a workload that fetches 20 KiB files from a server with 50 ms of latency.
func downloads(count int) func(bench) result {
	return func(b bench) result {
		b.Change(func(w *fakeaws.Config) { w.Latency = 50 * time.Millisecond })
		b.Serve("files.example.test/f", fakeaws.Content{Body: make([]byte, 20<<10)})
		b.config(`"files": ` + entries(count, func(i int) string {
			return fmt.Sprintf(`"/data/%d": {"source": "https://files.example.test/f?%[1]d"}`, i)
		}))
		return timing{before: wipe, command: runInit}.measure()
	}
}

// largeDownload fetches 256 MiB from an S3 with 30 ms of latency and 20 MB/s for each connection. Its baseline is s5cmd
// with as many connections and parts as we use, followed by the sync that s5cmd omits.
func largeDownload(b bench) result {
	b.Change(func(w *fakeaws.Config) { w.Latency, w.Bandwidth = 30*time.Millisecond, 20e6 })
	sh("echo 127.0.0.1 public.s3.amazonaws.com >>/etc/hosts")
	md5 := sh("head -c 256M /dev/urandom | tee big | md5sum | cut -c-32; sync")
	b.Serve("s3://public/big", fakeaws.Content{Path: "big", Header: http.Header{"Etag": {`"` + md5 + `"`}}})
	b.config(`"files": {"/data/big": {"source": "https://public.s3.amazonaws.com/big"}}`)
	t := timing{before: wipe, command: runInit}
	if s5cmd, err := exec.LookPath(testhost.Cache + "/s5cmd/bin/s5cmd"); err == nil {
		t.floor = []string{"sh", "-c", "AWS_REGION=us-east-1 " + s5cmd + " --no-sign-request " +
			"cp --concurrency 16 --part-size 8 s3://public/big /data/big && sync /data/big /data"}
	}
	return t.measure()
}

// archive is a workload that unpacks a .tar.gz with copies of the host's Python and Ruby libraries.
func archive(copies int, t timing) func(bench) result {
	return func(b bench) result {
		note := sh(fmt.Sprintf(`for i in $(seq %d); do
				mkdir -p tree/$i; cp -rL /usr/lib/python3* /usr/lib/ruby tree/$i 2>/dev/null || true
			done
			tar -C tree -czf a.tgz .
			echo "$(find tree -type f | wc -l) files, $(du -sm --apparent-size tree | cut -f1) MiB"
			rm -r tree; sync`, copies))
		b.Serve("files.example.test/a", fakeaws.Content{Path: "a.tgz"})
		b.config(`"sources": {"/data": "` + archiveURL + `"}`)
		r := t.measure()
		r.note = note
		return r
	}
}

func chatty(lines int) func(bench) result {
	return func(b bench) result {
		b.config(fmt.Sprintf(`"commands": {"a": {"command": "seq %d"}}`, lines))
		return timing{command: runInit}.measure()
	}
}

func huge(sections string) func(bench) result {
	return func(b bench) result {
		sh("truncate -s 2G zeros; tar -cf huge zeros")
		b.Serve("files.example.test/huge", fakeaws.Content{Path: "huge"})
		b.config(sections)
		return timing{before: wipe, command: runInit}.measure()
	}
}

func limit(refusal, makeInput string) func(bench) result {
	return func(bench) result {
		sh(makeInput)
		return timing{command: "cfn-init m", refusal: refusal}.measure()
	}
}

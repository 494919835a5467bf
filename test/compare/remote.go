package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

// remote is a test host on which `compare apply` runs.
type remote struct {
	host    *testhost.Host
	server  *exec.Cmd
	cases   io.WriteCloser
	results *json.Decoder
}

func startRemote(programs string) (*remote, error) {
	self, selfErr := os.Executable()
	programs, err := filepath.Abs(programs)
	if err := errors.Join(err, selfErr, testhost.Unavailable()); err != nil {
		return nil, err
	}
	h, err := testhost.Start(testhost.Options{Systemd: true, Shared: []string{filepath.Dir(self), programs}})
	if err != nil {
		return nil, err
	}
	r := &remote{host: h}
	r.server = h.Command("env", "PATH="+programs+":"+testhost.Path,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:8169", self, "apply")
	r.server.Stderr = os.Stderr
	r.cases, err = r.server.StdinPipe()
	results, pipeErr := r.server.StdoutPipe()
	r.results = json.NewDecoder(results)
	if err := errors.Join(err, pipeErr, r.server.Start()); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return r, nil
}

func (r *remote) apply(c Case, result *Result) error {
	if err := json.NewEncoder(r.cases).Encode(c); err != nil {
		return err
	}
	return r.results.Decode(result)
}

func (r *remote) close() error {
	return errors.Join(r.cases.Close(), r.server.Wait(), r.host.StayedOnLoopback(), r.host.Close())
}

func runBoth(cases []Case, oursDir, peerDir string) (err error) {
	ours, err := startRemote(oursDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ours.close()) }()
	peer, err := startRemote(peerDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.close()) }()

	var broken error
	try := func(c Case) verdict {
		var our, their Result
		var group errgroup.Group
		group.Go(func() error { return ours.apply(c, &our) })
		group.Go(func() error { return peer.apply(c, &their) })
		if err := group.Wait(); err != nil {
			broken = err
			return verdict{}
		}
		return judge(c, our, their)
	}
	counts := tally{}
	for _, c := range cases {
		v := try(c)
		if v.kind == unexplained {
			c = shrink(c, func(less Case) bool { return try(less).kind == unexplained })
			v.detail = try(c).detail
		}
		if broken != nil {
			return broken
		}
		counts.add(c, v)
	}
	return counts.report()
}

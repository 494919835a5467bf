package transport

import (
	"context"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
)

// resolverCacheTime is how long Go's resolver caches /etc/hosts and /etc/resolv.conf.
const resolverCacheTime = 5 * time.Second

// resolverFiles detects when a step has changed /etc/hosts or /etc/resolv.conf. It delays the requests that Go would
// still resolve from its cached copy of the old files.
type resolverFiles struct {
	hostsPath, confPath string

	mu          sync.Mutex
	hosts, conf string
	version     int64
	// lastLookup is a time at or after Go's last read of the files.
	lastLookup time.Time
	// Until staleUntil, Go may still be using oldHosts and, if staleConf is true, an old resolv.conf.
	staleUntil time.Time
	oldHosts   string
	staleConf  bool
}

// waitUntilCurrent waits until Go would resolve host from the files' current content. It returns a version number that
// increases whenever the files change.
func (r *resolverFiles) waitUntilCurrent(ctx context.Context, host string) (version int64, err error) {
	version, wait := r.check(host)
	if wait > 0 {
		err = retry.Sleep(ctx, wait)
	}
	return version, err
}

func (r *resolverFiles) check(host string) (version int64, wait time.Duration) {
	hosts, _ := os.ReadFile(r.hostsPath) // a missing file is an empty one
	conf, _ := os.ReadFile(r.confPath)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.After(r.staleUntil) {
		r.oldHosts = r.hosts
		r.staleConf = false
	}
	if string(hosts) != r.hosts || string(conf) != r.conf {
		r.version++
		r.staleUntil = r.lastLookup.Add(resolverCacheTime)
		r.staleConf = r.staleConf || string(conf) != r.conf
		r.hosts = string(hosts)
		r.conf = string(conf)
	}
	if net.ParseIP(host) != nil {
		return r.version, 0
	}
	if r.staleConf || linesWith(r.oldHosts, host) != linesWith(r.hosts, host) {
		wait = max(r.staleUntil.Sub(now), 0)
	}
	return r.version, wait
}

// dialled records that a dial of address has ended. Go looks the name up at some moment during the dial,
// which on a busy host can be long after the request began.
func (r *resolverFiles) dialled(address string) {
	if _, err := netip.ParseAddrPort(address); err == nil {
		return // there was no name to look up
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastLookup = time.Now()
}

func linesWith(text, host string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.ToLower(text)) {
		if strings.Contains(line, strings.ToLower(host)) {
			b.WriteString(line)
		}
	}
	return b.String()
}

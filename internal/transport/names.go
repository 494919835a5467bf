package transport

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
)

// resolverCache is how long Go's resolver goes without looking at its files again.
const resolverCache = 5*time.Second + 50*time.Millisecond

// nameFiles notices when a step has changed how names resolve, and holds
// back the requests that Go would still resolve the old way.
type nameFiles struct {
	hostsPath, resolverPath string

	mu              sync.Mutex
	hosts, resolver string
	changes         int64
	lastUse         time.Time
	// Until staleUntil, Go may still hold oldHosts, and if staleResolver an old resolv.conf.
	staleUntil    time.Time
	oldHosts      string
	staleResolver bool
}

// settle waits until host would be resolved from today's files. Their edition, never 0, rises when they change.
func (n *nameFiles) settle(ctx context.Context, host string) (edition int64, err error) {
	edition, wait := n.look(host)
	if wait > 0 {
		err = retry.Sleep(ctx, wait)
	}
	return edition, err
}

func (n *nameFiles) look(host string) (edition int64, wait time.Duration) {
	hosts, _ := os.ReadFile(n.hostsPath) // a missing file is an empty one
	resolver, _ := os.ReadFile(n.resolverPath)
	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	if now.After(n.staleUntil) {
		n.oldHosts, n.staleResolver = n.hosts, false
	}
	if string(hosts) != n.hosts || string(resolver) != n.resolver {
		n.changes++
		n.staleUntil = n.lastUse.Add(resolverCache)
		n.staleResolver = n.staleResolver || string(resolver) != n.resolver
		n.hosts, n.resolver = string(hosts), string(resolver)
	}
	if net.ParseIP(host) != nil {
		return n.changes + 1, 0
	}
	if n.staleResolver || linesWith(n.oldHosts, host) != linesWith(n.hosts, host) {
		wait = max(n.staleUntil.Sub(now), 0)
	}
	n.lastUse = now.Add(wait)
	return n.changes + 1, wait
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

package guest

import (
	"net"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/net/dns/dnsmessage"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// watchLookups starts a name server if the host is offline. The server resolves nothing, and emits an event for each
// remote name that is looked up. A step's output isn't enough to detect that: curl -s, for example, fails silently.
func watchLookups(plan Plan) error {
	if !plan.Offline {
		return nil
	}
	conn, err := net.ListenPacket("udp4", dnsListener)
	if err != nil {
		return err
	}
	go refuseLookups(conn)
	return nil
}

func refuseLookups(conn net.PacketConn) {
	reported := map[string]bool{}
	packet := make([]byte, 4096)
	for {
		size, sender, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) == 0 {
			continue
		}
		name := strings.ToLower(strings.TrimSuffix(query.Questions[0].Name.String(), "."))
		if !reported[name] && isRemoteName(name) {
			reported[name] = true
			emit(event.Event{Unreached: name})
		}
		answer := dnsmessage.Message{Questions: query.Questions, Header: dnsmessage.Header{
			ID: query.ID, Response: true, RecursionAvailable: true, RCode: dnsmessage.RCodeNameError,
		}}
		if reply, err := answer.Pack(); err == nil {
			_, _ = conn.WriteTo(reply, sender) // the sender asks again
		}
	}
}

// isRemoteName reports whether name belongs to another host. Programs also look up their own host, and cope if that
// fails.
func isRemoteName(name string) bool {
	own, _ := os.Hostname() // without one, no name is its own
	first, _, _ := strings.Cut(name, ".")
	ownFirst, _, _ := strings.Cut(strings.ToLower(own), ".")
	return name != "" && first != ownFirst && first != "localhost" && !strings.HasSuffix(name, ".arpa")
}

// hasLackedRoute reports whether a connection has failed for lack of a route. That catches connections to an IP
// address, which need no lookup.
func hasLackedRoute() bool {
	self, err := procfs.Self()
	if err != nil {
		return false
	}
	counters, err := self.Snmp()
	return err == nil && counters.OutNoRoutes != nil && *counters.OutNoRoutes > 0
}

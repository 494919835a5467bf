package guest

import (
	"net"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/net/dns/dnsmessage"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// watchLookups is an offline host's name server. It knows no name, and tells of each
// that is asked for. A step's output would not do: curl -s, for one, fails without a word.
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
	told := map[string]bool{}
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
		if !told[name] && isElsewhere(name) {
			told[name] = true
			tell(event.Event{Unreached: name})
		}
		answer := dnsmessage.Message{Questions: query.Questions, Header: dnsmessage.Header{
			ID: query.ID, Response: true, RecursionAvailable: true, RCode: dnsmessage.RCodeNameError,
		}}
		if reply, err := answer.Pack(); err == nil {
			_, _ = conn.WriteTo(reply, sender) // the sender asks again
		}
	}
}

// isElsewhere leaves out the lookups that programs make of their own host, and do without.
func isElsewhere(name string) bool {
	own, _ := os.Hostname() // without one, no name is its own
	first, _, _ := strings.Cut(name, ".")
	ownFirst, _, _ := strings.Cut(strings.ToLower(own), ".")
	return name != "" && first != ownFirst && first != "localhost" && !strings.HasSuffix(name, ".arpa")
}

// hasLackedRoute reports whether the kernel has had no route for a connection, which needs no lookup to fail.
func hasLackedRoute() bool {
	self, err := procfs.Self()
	if err != nil {
		return false
	}
	counters, err := self.Snmp()
	return err == nil && counters.OutNoRoutes != nil && *counters.OutNoRoutes > 0
}

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func singleAddress(address netip.Addr) *net.IPNet {
	return &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(address.BitLen(), address.BitLen())}
}

// claimAddress makes an IPv4 address local to the host, so that no packet for it can leave, whatever a firewall does
// later.
func claimAddress(address netip.Addr) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(loopback); err != nil {
		return fmt.Errorf("bringing loopback up: %w", err)
	}
	return addRoute(&netlink.Route{
		Dst: singleAddress(address), Src: net.IPv4(127, 0, 0, 1), LinkIndex: loopback.Attrs().Index,
		Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}

// blockAddress makes an address unreachable.
func blockAddress(address netip.Addr) error {
	err := addRoute(&netlink.Route{Dst: singleAddress(address), Type: unix.RTN_UNREACHABLE, Table: unix.RT_TABLE_LOCAL})
	withoutIPv6 := errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EACCES)
	if address.Is6() && withoutIPv6 {
		return nil
	}
	return err
}

func addRoute(route *netlink.Route) error {
	if err := netlink.RouteReplace(route); err != nil {
		return fmt.Errorf("adding a route for %s: %w", route.Dst.IP, err)
	}
	return nil
}

// redirectTraffic redirects the host's outgoing TCP and UDP from each key of targets to its value. It handles only
// IPv4, and puts the rules in a new nftables table with the given name.
func redirectTraffic(name string, targets map[netip.AddrPort]netip.AddrPort) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := conn.AddTable(&nftables.Table{Name: name, Family: nftables.TableFamilyIPv4})
	chain := conn.AddChain(&nftables.Chain{
		Name: "output", Table: table, Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookOutput, Priority: nftables.ChainPriorityNATDest,
	})
	for from, to := range targets {
		for _, protocol := range []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP} {
			conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: dnat(protocol, from, to)})
		}
	}
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("adding nftables rules: %w", err)
	}
	return nil
}

// dnat returns the rule `ip daddr ADDRESS PROTOCOL dport PORT dnat to TARGET`.
func dnat(protocol byte, from, to netip.AddrPort) []expr.Any {
	port := func(a netip.AddrPort) []byte { return binary.BigEndian.AppendUint16(nil, a.Port()) }
	equals := func(value []byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value} }
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: 16, Len: 4},
		equals(from.Addr().AsSlice()),
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		equals([]byte{protocol}),
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2},
		equals(port(from)),
		&expr.Immediate{Register: 1, Data: to.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: port(to)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	}
}

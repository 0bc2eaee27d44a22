package memnet

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
)

// firstEphemeralPort starts the range from which a port 0 is filled in.
const firstEphemeralPort = 49152

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// An address is an IP address and port, or else the path of a Unix socket.
type address struct {
	ip   netip.Addr // the zero value stands for every address
	port uint16
	path string
}

func isUnix(network string) bool { return strings.HasPrefix(network, "unix") }

var errNotOwnAddress = os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)

// resolve parses an address. Every host name has an IP address of its own.
func (n *Network) resolve(network, text string) (address, error) {
	if isUnix(network) {
		return address{path: text}, nil
	}
	if text == "" {
		return address{}, nil
	}
	host, service, err := net.SplitHostPort(text)
	if err != nil {
		return address{}, err
	}
	port, err := net.LookupPort(network, service)
	if err != nil {
		return address{}, err
	}
	return address{ip: n.lookUp(host), port: uint16(port)}, nil
}

func (n *Network) lookUp(host string) netip.Addr {
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "" || ip.IsUnspecified():
		return netip.Addr{}
	case host == "localhost":
		return loopback
	case err == nil:
		return ip.Unmap()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for !n.hosts[host].IsValid() {
		n.lastHost++
		ip = netip.AddrFrom4([4]byte{10, byte(n.lastHost >> 16), byte(n.lastHost >> 8), byte(n.lastHost)})
		if n.machines[ip] == nil { // a host may be named by an address
			n.hosts[host] = ip
		}
	}
	return n.hosts[host]
}

// named returns a for a report: with the name of its host, if it has one.
func (n *Network) named(a net.Addr) string {
	at, err := netip.ParseAddrPort(a.String())
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, ip := range n.hosts {
		if err == nil && ip == at.Addr() {
			return fmt.Sprintf("%s:%d", name, at.Port())
		}
	}
	return a.String()
}

// specific returns a as a peer sees it, or as the destination of a dial.
func (a address) specific() address {
	if a.port != 0 && !a.ip.IsValid() {
		a.ip = loopback
	}
	return a
}

// on returns a as package net would give it for network.
func (a address) on(network string) net.Addr {
	if isUnix(network) {
		return &net.UnixAddr{Net: network, Name: a.path}
	}
	if !a.ip.IsValid() {
		a.ip = netip.IPv6Unspecified()
	}
	if strings.HasPrefix(network, "udp") {
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(a.ip, a.port))
	}
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(a.ip, a.port))
}

// ports says which socket is bound to each address.
type ports[S any] map[address]S

// find returns the socket that receives what is sent to a.
func (p ports[S]) find(a address) (socket S, ok bool) {
	if socket, ok = p[a.specific()]; !ok {
		a.ip = netip.Addr{}
		socket, ok = p[a]
	}
	return socket, ok
}

func (p ports[S]) inUse(a address) bool {
	if _, ok := p.find(a); ok || a.ip.IsValid() {
		return ok
	}
	for bound := range p {
		if bound.port == a.port && bound.path == a.path {
			return true
		}
	}
	return false
}

// vacancy returns a, with a port if it needs one, unless it is in use.
func (p ports[S]) vacancy(n *Network, network string, a address) (address, error) {
	if a.port == 0 && !isUnix(network) {
		for range math.MaxUint16 - firstEphemeralPort {
			if a.port = n.nextPort(); !p.inUse(a) {
				break
			}
		}
	}
	if p.inUse(a) {
		return a, os.NewSyscallError("bind", syscall.EADDRINUSE)
	}
	return a, nil
}

func (n *Network) nextPort() uint16 {
	n.lastPort = max(n.lastPort+1, firstEphemeralPort)
	return n.lastPort
}

package poll

import (
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Addresses are those of package syscall, because package unix makes a system call
// of its own for each IPv4 address that it decodes.

// addrOf converts the kernel's form of an address on network to that of package
// net. An IPv6 zone is given by number, since its name would take a look-up.
func addrOf(network string, name syscall.Sockaddr) net.Addr {
	var addr net.TCPAddr
	switch name := name.(type) {
	case *syscall.SockaddrInet4:
		addr = net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *syscall.SockaddrInet6:
		addr = net.TCPAddr{IP: name.Addr[:], Port: name.Port}
		if name.ZoneId != 0 {
			addr.Zone = strconv.FormatUint(uint64(name.ZoneId), 10)
		}
	case *syscall.SockaddrUnix:
		return &net.UnixAddr{Net: network, Name: name.Name}
	default:
		return nil // a datagram from a Unix socket that has no name
	}
	if network == "udp" {
		return (*net.UDPAddr)(&addr)
	}
	return &addr
}

// sockaddrOf converts the destination of a datagram for a socket of family.
func sockaddrOf(family int, to net.Addr) (syscall.Sockaddr, error) {
	switch to := to.(type) {
	case *net.UnixAddr:
		if to != nil && family == syscall.AF_UNIX {
			return &syscall.SockaddrUnix{Name: to.Name}, nil
		}
	case *net.UDPAddr:
		if to != nil && family != syscall.AF_UNIX {
			return inetSockaddr(family, to)
		}
	}
	return nil, syscall.EINVAL
}

func inetSockaddr(family int, to *net.UDPAddr) (syscall.Sockaddr, error) {
	ip := to.IP
	if len(ip) == 0 {
		ip = net.IPv4zero
	}
	switch {
	case family == syscall.AF_INET && ip.To4() != nil:
		return &syscall.SockaddrInet4{Addr: [4]byte(ip.To4()), Port: to.Port}, nil
	case family == syscall.AF_INET6 && ip.To16() != nil:
		zone, err := zoneIndex(to.Zone)
		return &syscall.SockaddrInet6{Addr: [16]byte(ip.To16()), Port: to.Port, ZoneId: zone}, err
	}
	return nil, &net.AddrError{Err: "not of the socket's address family", Addr: ip.String()}
}

// zoneLifetime is how long the index of a named zone is believed, as in package net.
const zoneLifetime = time.Minute

// knownZones maps the name of a network interface to its knownZone, since a
// look-up takes several system calls.
var knownZones sync.Map

type knownZone struct {
	index   uint32
	expires time.Time
}

func zoneIndex(zone string) (uint32, error) {
	if zone == "" {
		return 0, nil
	}
	if index, err := strconv.ParseUint(zone, 10, 32); err == nil {
		return uint32(index), nil
	}
	if known, ok := knownZones.Load(zone); ok && time.Now().Before(known.(knownZone).expires) {
		return known.(knownZone).index, nil
	}
	device, err := net.InterfaceByName(zone)
	if err != nil {
		return 0, err
	}
	knownZones.Store(zone, knownZone{uint32(device.Index), time.Now().Add(zoneLifetime)})
	return uint32(device.Index), nil
}

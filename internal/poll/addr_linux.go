package poll

import (
	"net"
	"strconv"

	"golang.org/x/sys/unix"
)

// addrOf converts the kernel's form of an address on network to that of package
// net. An IPv6 zone is given by number, since its name would take a look-up.
func addrOf(network string, name unix.Sockaddr) net.Addr {
	var addr net.TCPAddr
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		addr = net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *unix.SockaddrInet6:
		addr = net.TCPAddr{IP: name.Addr[:], Port: name.Port}
		if name.ZoneId != 0 {
			addr.Zone = strconv.FormatUint(uint64(name.ZoneId), 10)
		}
	case *unix.SockaddrUnix:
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
func sockaddrOf(family int, to net.Addr) (unix.Sockaddr, error) {
	switch to := to.(type) {
	case *net.UnixAddr:
		if to != nil && family == unix.AF_UNIX {
			return &unix.SockaddrUnix{Name: to.Name}, nil
		}
	case *net.UDPAddr:
		if to != nil && family != unix.AF_UNIX {
			return inetSockaddr(family, to)
		}
	}
	return nil, unix.EINVAL
}

func inetSockaddr(family int, to *net.UDPAddr) (unix.Sockaddr, error) {
	ip := to.IP
	if len(ip) == 0 {
		ip = net.IPv4zero
	}
	switch {
	case family == unix.AF_INET && ip.To4() != nil:
		return &unix.SockaddrInet4{Addr: [4]byte(ip.To4()), Port: to.Port}, nil
	case family == unix.AF_INET6 && ip.To16() != nil:
		zone, err := zoneIndex(to.Zone)
		return &unix.SockaddrInet6{Addr: [16]byte(ip.To16()), Port: to.Port, ZoneId: zone}, err
	}
	return nil, &net.AddrError{Err: "not of the socket's address family", Addr: ip.String()}
}

func zoneIndex(zone string) (uint32, error) {
	if zone == "" {
		return 0, nil
	}
	if index, err := strconv.ParseUint(zone, 10, 32); err == nil {
		return uint32(index), nil
	}
	device, err := net.InterfaceByName(zone)
	if err != nil {
		return 0, err
	}
	return uint32(device.Index), nil
}

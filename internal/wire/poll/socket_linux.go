package poll

import (
	"io"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Socket is a non-blocking TCP socket. Its errors are bare syscall.Errno
// values, and EAGAIN means "wait for an event".
type Socket int32

// Connect starts a connection. The socket becomes writable when that has
// ended, and Err then says how. from may be the zero value.
func Connect(from netip.Addr, to netip.AddrPort) (Socket, error) {
	family, address := sockaddr(to)
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	if err == nil && from.IsValid() {
		Socket(fd).ChoosePortLate()
		_, own := sockaddr(netip.AddrPortFrom(from, 0))
		err = unix.Bind(fd, own)
	}
	if err == nil {
		err = unix.Connect(fd, address)
	}
	if err != nil && err != unix.EINPROGRESS && err != unix.EINTR {
		unix.Close(fd)
		return -1, err
	}
	return Socket(fd), nil
}

// ChoosePortLate leaves a bound socket's port to connect, which may share it
// with connections to other places.
func (s Socket) ChoosePortLate() {
	unix.SetsockoptInt(int(s), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
}

func sockaddr(to netip.AddrPort) (family int, address unix.Sockaddr) {
	ip := to.Addr().Unmap()
	if ip.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Port: int(to.Port()), Addr: ip.As4()}
	}
	zone, err := strconv.Atoi(ip.Zone())
	if err != nil && ip.Zone() != "" {
		if link, err := net.InterfaceByName(ip.Zone()); err == nil {
			zone = link.Index
		}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Port: int(to.Port()), Addr: ip.As16(), ZoneId: uint32(zone)}
}

// Detach takes the socket of a TCP or Unix connection or listener away from the Go
// runtime. It closes conn, whether or not it succeeds.
func Detach(conn io.Closer) (Socket, error) {
	defer conn.Close()
	return Copy(conn)
}

// Copy is a second descriptor for the socket that Detach would take.
func Copy(conn io.Closer) (Socket, error) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return -1, err
	}
	fd := -1
	if closed := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil {
		return -1, closed
	}
	return Socket(fd), err
}

// Accept takes a connection from a listening socket, whose options it inherits.
func (s Socket) Accept() (Socket, netip.AddrPort, error) {
	fd, from, err := unix.Accept4(int(s), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
	return Socket(fd), addrPort(from), err
}

// Local is the socket's own address.
func (s Socket) Local() netip.AddrPort {
	own, _ := unix.Getsockname(int(s))
	return addrPort(own)
}

func addrPort(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return netip.AddrPort{}
}

// Err returns and clears the socket's pending error.
func (s Socket) Err() error {
	code, err := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, unix.SO_ERROR)
	if err == nil && code != 0 {
		return syscall.Errno(code)
	}
	return err
}

// Recv reads into p, which must not be empty. Zero bytes with no error is the
// end of the stream. Unlike read(2), it skips the file layer's checks.
func (s Socket) Recv(p []byte) (int, syscall.Errno) {
	return s.transfer(unix.SYS_RECVFROM, p, 0)
}

// Send writes as much of p as fits, and raises no SIGPIPE.
func (s Socket) Send(p []byte) (int, syscall.Errno) {
	return s.transfer(unix.SYS_SENDTO, p, unix.MSG_NOSIGNAL)
}

func (s Socket) transfer(call uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(call, uintptr(s),
		uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// Unacknowledged is the number of bytes written that the peer has not confirmed.
func (s Socket) Unacknowledged() (int, error) {
	n, err := unix.IoctlGetUint32(int(s), unix.SIOCOUTQ)
	return int(n), err
}

// Close releases the socket and ends its events.
func (s Socket) Close() { unix.Close(int(s)) }

// CloseWrite ends our side of the stream, after what has been sent.
func (s Socket) CloseWrite() { unix.Shutdown(int(s), unix.SHUT_WR) }

// Reset closes the socket, and frees what the kernel still holds for the peer.
func (s Socket) Reset() {
	unix.SetsockoptLinger(int(s), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	s.Close()
}

package fleet

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// AllowList is where a worker may send load. A name is allowed only as a name and an
// address only as an address, so that no answer of DNS has a say. The zero value allows nothing.
type AllowList []rule

type rule struct {
	name      string // with a dot first, all beneath it
	addresses netip.Prefix
	port      uint16 // zero for any
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9_])?$`)

// Add takes a host, *.domain or CIDR range, with or without a port.
func (l *AllowList) Add(text string) error {
	mistake := errors.New("write a host, *.domain or range with no scheme or path, such as staging.example, 10.0.0.5:8080 or 10.0.0.0/24")
	var r rule
	host := strings.TrimSpace(text)
	if before, port, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return mistake
		}
		host, r.port = before, uint16(number)
	}
	host = canonical(strings.Trim(host, "[]"))
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		r.addresses = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
	} else if prefix, err := netip.ParsePrefix(host); err == nil {
		r.addresses = prefix
	} else if hostName.MatchString(host) {
		r.name = strings.TrimPrefix(host, "*")
	} else {
		return mistake
	}
	*l = append(*l, r)
	return nil
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// Allows reports whether any rule covers d.
func (l AllowList) Allows(d script.Destination) bool {
	host := canonical(d.Host)
	address, err := netip.ParseAddr(d.Host)
	return slices.ContainsFunc(l, func(r rule) bool {
		switch {
		case r.port != 0 && r.port != d.Port:
			return false
		case err == nil:
			return r.addresses.Contains(address.Unmap())
		}
		return r.name != "" && (host == r.name || r.name[0] == '.' && strings.HasSuffix(host, r.name))
	})
}

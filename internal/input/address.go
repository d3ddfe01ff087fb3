package input

import (
	"net"
	"strconv"
	"strings"
)

// SplitAddress reads host:port, :port or a port alone. The last two have no host.
func SplitAddress(text string) (host, port string, ok bool) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	number, badPort := strconv.ParseUint(port, 10, 16)
	badHost := strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || strings.ContainsRune("/@?#[]", r) })
	return host, strconv.Itoa(int(number)), err == nil && badPort == nil && !badHost
}

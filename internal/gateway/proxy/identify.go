package proxy

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

const (
	forwardedFor = "X-Forwarded-For"
	requestID    = "X-Request-Id"
	clientCert   = "Client-Cert" // RFC 9440
	shadowMark   = "Brunt-Shadow"
)

// proxyOnlyHeaders is the headers that only a proxy may send, besides those that start with X-Forwarded-.
var proxyOnlyHeaders = []string{"Forwarded", "X-Real-Ip", clientCert, "Client-Cert-Chain", shadowMark}

// alike also takes _ for -, as servers do that make variables of headers.
func alike(name, known string) bool {
	return len(name) == len(known) && (message.Equal(name, known) ||
		strings.IndexByte(name, '_')+strings.IndexByte(known, '_') > -2 &&
			message.Equal(strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(known, "_", "-")))
}

// forged reports whether a client has no right to send a header.
func (t *table) forged(name string, trusted bool) bool {
	const family = "X-Forwarded-"
	is := func(known string) bool { return alike(name, known) }
	if slices.ContainsFunc(t.claimHeaders, is) {
		return true
	} else if trusted && !strings.Contains(name, "_") {
		return false
	}
	return alike(name[:min(len(name), len(family))], family) || slices.ContainsFunc(proxyOnlyHeaders, is)
}

func (t *table) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(t.Trusted, func(p netip.Prefix) bool { return p.Contains(address) })
}

// identify replaces what the client says of itself with what we know.
func (x *exchange) identify() {
	h, trusted := &x.request.Header, x.table.trusts(x.peer.address)
	fields := len(*h)
	*h = slices.DeleteFunc(*h, func(f message.Field) bool { return x.table.forged(f.Name, trusted) })
	// A proxy that is not trusted is still a proxy, and shows it by the headers that it adds.
	x.proxied = trusted || len(*h) < fields || h.Get("Via") != ""
	x.id = h.Get(requestID)
	if !isID(x.id) {
		x.id = newID(&x.request)
	}
	h.Set(requestID, x.id)
	x.from, x.fromText = x.peer.address, x.peer.text
	if trusted {
		x.followProxies()
	} else {
		h.Add(forwardedFor, x.fromText)
	}
	scheme := "http"
	if x.peer.secure {
		scheme = "https"
	}
	for _, f := range [...]message.Field{
		{Name: "X-Forwarded-Proto", Value: scheme}, {Name: "X-Forwarded-Host", Value: x.host},
		{Name: clientCert, Value: x.peer.certificate},
	} {
		if f.Value != "" && (!trusted || h.Get(f.Name) == "") {
			*h = append(*h, f)
		}
	}
}

// followProxies takes the last address in the chain that is not one of ours. Those before it are that client's word.
func (x *exchange) followProxies() {
	chain := make([]string, 0, 8)
	for hop := range x.request.Header.Items(forwardedFor) {
		chain = append(chain, hop)
	}
	for _, hop := range slices.Backward(chain) {
		address, isValid := parseHop(hop)
		if !isValid {
			break
		}
		x.from = address.Unmap().WithZone("")
		if !x.table.trusts(x.from) {
			break
		}
	}
	var text [len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff")]byte
	x.fromText = x.request.CopyText(x.from.AppendTo(text[:0]))
	x.request.Header.Set(forwardedFor, x.request.Join(append(chain, x.peer.text), ", "))
}

// parseHop takes an address with or without a port.
func parseHop(hop string) (address netip.Addr, isValid bool) {
	if strings.HasPrefix(hop, "[") || strings.Count(hop, ":") == 1 {
		withPort, err := netip.ParseAddrPort(hop)
		return withPort.Addr(), err == nil
	}
	address, err := netip.ParseAddr(hop)
	return address, err == nil
}

func isID(id string) bool {
	return id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}

// newID returns 32 hexadecimal digits, in the memory of a request's head.
func newID(request *message.Head) string {
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	var text [32]byte
	hex.Encode(text[:], random[:])
	return request.CopyText(text[:])
}

package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func (r *reader) readListeners(top yamlfile.Mapping) {
	for _, n := range r.List(r.need(top, "listen")) {
		if n.Kind == yaml.ScalarNode {
			r.Listen = append(r.Listen, Listener{Address: r.address(n, "")})
			continue
		}
		m := r.Mapping(n, "address", "tls", "reuse_port")
		r.Listen = append(r.Listen, Listener{
			r.address(r.need(m, "address"), ""), r.Flag(m.Values["reuse_port"], false), r.serverTLS(m.Values["tls"]),
		})
	}
	r.Admin, r.Probe = r.address(top.Values["admin"], "127.0.0.1"), r.address(top.Values["probe"], "127.0.0.1")
	if r.Probe != "" && !IsLoopback(r.Probe) {
		r.Fail(top.Values["probe"], "the probe listens on loopback only")
	}
}

// IsLoopback takes a host, with or without a port.
func IsLoopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	ip, _ := netip.ParseAddr(strings.Trim(address, "[]"))
	return ip.IsLoopback() || message.Equal(address, "localhost")
}

func (r *reader) address(n *yaml.Node, defaultHost string) string {
	return value(r, n, "", func(text string) (string, error) {
		host, port, ok := input.SplitAddress(text)
		if !ok || !message.IsHost(text) {
			return "", errors.New("write an address to listen at, such as 127.0.0.1:8080 or :8080")
		}
		address := net.JoinHostPort(cmp.Or(host, defaultHost), port)
		if r.addresses[address] && port != "0" {
			return "", errors.New("that address is given twice")
		}
		r.addresses[address] = true
		return address, nil
	})
}

func (r *reader) serverTLS(n *yaml.Node) *ServerTLS {
	if n == nil {
		return nil
	}
	m := r.Mapping(n, "cert", "key", "more", "client_ca", "client_cert", "min_version")
	r.filled(m, "client_ca")
	v, t := m.Values, &ServerTLS{Pairs: []KeyPair{r.keyPair(m)}, MinVersion: tls.VersionTLS12}
	for _, other := range r.List(v["more"]) {
		t.Pairs = append(t.Pairs, r.keyPair(r.Mapping(other, "cert", "key")))
	}
	if r.Word(v["min_version"], "1.2", "1.3") == "1.3" {
		t.MinVersion = tls.VersionTLS13
	}
	if v["client_cert"] != nil {
		r.need(m, "client_ca")
	}
	r.authorities(v["client_ca"])
	t.ClientCA, t.ClientOptional = r.path(v["client_ca"]), r.Word(v["client_cert"], "required", "optional") == "optional"
	return t
}

func (r *reader) keyPair(m yamlfile.Mapping) KeyPair {
	cert, key := r.need(m, "cert"), r.need(m, "key")
	_, err := tls.X509KeyPair([]byte(r.file(cert)), []byte(r.file(key)))
	r.Check(cert, err)
	return KeyPair{r.path(cert), r.path(key)}
}

func (r *reader) authorities(n *yaml.Node) (pem string) {
	pem = r.file(n)
	if n != nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(pem)) {
		r.Fail(n, "that file has no certificate in PEM form")
	}
	return pem
}

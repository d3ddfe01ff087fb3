package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func (r *reader) upstream(e yamlfile.Entry) Upstream {
	m := r.Mapping(e.Value, "servers", "timeout", "stream_idle", "retries", "balance", "hash_by", "host",
		"http2", "tls", "health", "slow_start", "limiter", "breaker", "slow")
	v := m.Values
	u := Upstream{
		Name: r.name(e), Timeout: r.duration(v["timeout"], time.Minute), StreamIdle: r.duration(v["stream_idle"], 10*time.Minute),
		Retries: value(r, v["retries"], 1, countFrom(0, 10)),
		Balance: Balance(r.Word(v["balance"], string(LeastLoaded), string(RoundRobin), string(Hash))),
		HashBy:  value(r, v["hash_by"], Key{Source: Address}, parseKey),
		Host:    r.text(v["host"]), HTTP2: r.Flag(v["http2"], true), TLS: r.clientTLS(v["tls"]),
		Health: r.health(v["health"]), SlowStart: r.durationOrNone(v["slow_start"], 10*time.Second),
		Limiter: r.Flag(v["limiter"], true), Breaker: r.Flag(v["breaker"], v["slow"] != nil), Slow: r.duration(v["slow"], 0),
	}
	for _, n := range r.List(r.need(m, "servers")) {
		s := value(r, n, Server{}, parseServer)
		if slices.Contains(u.Servers, s) {
			r.Fail(n, "that server is given twice")
		}
		u.Servers = append(u.Servers, s)
	}
	switch {
	case v["hash_by"] != nil && u.Balance != Hash:
		r.Fail(m.Keys["hash_by"], "hash_by goes with balance: hash")
	case !message.IsHost(u.Host):
		r.Fail(v["host"], "write a name, with or without a port")
	case v["tls"] != nil && !slices.ContainsFunc(u.Servers, func(s Server) bool { return s.Scheme == "https" }):
		r.Fail(m.Keys["tls"], "tls goes with servers that start with https://")
	}
	return u
}

func parseServer(text string) (Server, error) {
	const form = "write a server as http://HOST:PORT, https://HOST:PORT or h2c://HOST:PORT"
	u, err := url.Parse(text)
	if err != nil {
		return Server{}, errors.New(form)
	}
	usual, known := map[string]string{"http": "80", "h2c": "80", "https": "443"}[u.Scheme]
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usual), 10, 16)
	if !known || err != nil || port == 0 || u.Hostname() == "" || !message.IsHost(u.Host) {
		return Server{}, errors.New(form)
	} else if u.User != nil || strings.Trim(u.RequestURI(), "/") != "" || u.Fragment != "" {
		return Server{}, errors.New(form + ", with no user, path or query")
	}
	return Server{u.Scheme, strings.ToLower(u.Hostname()), uint16(port)}, nil
}

// Authority is "host:port".
func (s Server) Authority() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

func (r *reader) clientTLS(n *yaml.Node) ClientTLS {
	m := r.Mapping(n, "ca", "cert", "key", "server_name", "insecure")
	v := m.Values
	r.filled(m, "ca")
	if v["cert"] != nil || v["key"] != nil {
		r.keyPair(m)
	}
	return ClientTLS{
		r.authorities(v["ca"]), r.file(v["cert"]), r.file(v["key"]), r.text(v["server_name"]),
		r.Flag(v["insecure"], false),
	}
}

func (r *reader) health(n *yaml.Node) Health {
	if n == nil {
		return Health{}
	}
	m := r.Mapping(n, "path", "every", "timeout", "fails", "passes")
	v := m.Values
	h := Health{r.text(r.need(m, "path")), r.duration(v["every"], 2*time.Second), r.duration(v["timeout"], 2*time.Second),
		value(r, v["fails"], 3, countFrom(1, 100)), value(r, v["passes"], 2, countFrom(1, 100))}
	if !strings.HasPrefix(h.Path, "/") || new(message.Head).Aim("GET", h.Path, "") != nil {
		r.Fail(v["path"], "write a path such as /healthz")
	}
	return h
}

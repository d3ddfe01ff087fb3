//go:build linux

package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

// setup is what every proxy in a comparison is asked to do.
type setup struct {
	listen, upstream string
	admin            string // where ours has its metrics
	tls              bool
	h2c              bool // HTTP/2 without TLS, from the client
	grpc             bool // HTTP/2 without TLS, on both sides
	routes           int  // besides "/"
}

// proxy is a program, with a config as its own documentation advises: kept-alive
// connections to the upstream, and no access log.
type proxy struct {
	name    string
	command func(config string) []string
	config  func(setup) string
}

func choose(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func repeated(count int, format string) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

// gateway takes more keys for the file's top, and for its last route.
func (b *bench) gateway(name, top, route string) proxy {
	command := func(config string) []string {
		return slices.Concat(b.wrapper, []string{b.brunt + "-gateway", "--config", config})
	}
	return proxy{name, command, func(s setup) string {
		const format = `listen: {address: %q%s}
admin: %s
upstreams: {api: {servers: [%s://%s]}}
%s
routes:
%s- {match: /, upstream: api%s}
`
		scheme := "http"
		if s.grpc {
			scheme = "h2c"
		}
		tls := choose(s.tls, ", tls: {cert: key.pem, key: key.pem}")
		routes := repeated(s.routes, "- {match: /service%d/, upstream: api}\n")
		return fmt.Sprintf(format, s.listen, tls, s.admin, scheme, s.upstream, top, routes, route)
	}}
}

func nginxProxy(name, inServerLine, inLocation string) proxy {
	command := func(config string) []string {
		return []string{"nginx", "-p", filepath.Dir(config), "-c", config, "-e", "/dev/null"}
	}
	return proxy{name, command, func(s setup) string {
		protocol, pass := choose(s.tls, "ssl http2"), "proxy_pass http://api"
		if s.h2c {
			protocol = "http2"
		}
		if s.grpc {
			protocol, pass = "http2", "grpc_pass grpc://api"
		}
		routes := repeated(s.routes, "location /service%d/ { proxy_pass http://api; }\n")
		return fmt.Sprintf(`daemon off; master_process off; pid proxy.pid;
worker_rlimit_nofile 19000;
events { worker_connections 18000; }
http {
	access_log off;
	keepalive_requests 1000000000;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	upstream api { server %s %s; keepalive 512; keepalive_requests 1000000000; }
	proxy_http_version 1.1;
	proxy_set_header Connection "";
	server {
		listen %s %s backlog=4096;
		ssl_certificate key.pem; ssl_certificate_key key.pem;
		ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
		%s
		location / { %s; %s }
	}
}`, s.upstream, inServerLine, s.listen, protocol, routes, pass, inLocation)
	}}
}

func haproxyProxy(name, inDefaults string) proxy {
	return proxy{name, func(config string) []string { return []string{"haproxy", "-db", "-f", config} }, func(s setup) string {
		protocol := choose(s.tls, "ssl crt key.pem alpn h2,http/1.1") + choose(s.h2c || s.grpc, "proto h2")
		routing := choose(s.routes > 0, "use_backend %[path,map_beg(routes.map)]")
		return fmt.Sprintf(`global
	nbthread 1
	maxconn 9000
	maxpipes 256
	ssl-default-bind-ciphersuites TLS_AES_128_GCM_SHA256
defaults
	mode http
	timeout connect 5s
	timeout client 60s
	timeout server 60s
	%s
frontend in
	bind %s %s
	%s
	default_backend api
backend api
	http-reuse always
	server one %s %s
`, inDefaults, s.listen, protocol, routing, s.upstream, choose(s.grpc, "proto h2"))
	}}
}

var (
	nginx   = nginxProxy("nginx", "", "")
	haproxy = haproxyProxy("HAProxy", "")
	caddy   = proxy{"Caddy", func(config string) []string {
		return []string{"caddy", "run", "--adapter", "caddyfile", "--config", config}
	}, func(s setup) string {
		host, port, _ := strings.Cut(s.listen, ":")
		return fmt.Sprintf("{\n\tadmin off\n}\nhttp://:%s {\n\tbind %s\n\treverse_proxy %s {\n\t\ttransport http {\n\t\t\tkeepalive_idle_conns_per_host 512\n\t\t}\n\t}\n}\n", port, host, s.upstream)
	}}
)

// running is a proxy that has been started.
type running struct {
	proxy
	origin string
	admin  string
	pid    int
	stop   func()
}

func (b *bench) startProxy(p proxy, s setup) (r running, err error) {
	s.listen, err = backend.FreeAddress()
	if err != nil {
		return r, err
	}
	s.admin, err = backend.FreeAddress()
	if err != nil {
		return r, err
	}
	config := filepath.Join(b.dir, "proxy-"+strings.ReplaceAll(s.listen, ":", "-"))
	if err := errors.Join(os.WriteFile(config, []byte(p.config(s)), 0o600),
		b.write("routes.map", []byte(repeated(s.routes, "/service%d/ api\n")))); err != nil {
		return r, err
	}
	command := rig.Pinned(b.serverCore, p.command(config)...)
	command.Dir, command.Env = b.dir, append(os.Environ(), "XDG_CONFIG_HOME="+b.dir, "XDG_DATA_HOME="+b.dir)
	stop, err := rig.StartListening(command, s.listen)
	if err != nil {
		return r, fmt.Errorf("%s: %w", p.name, err)
	}
	return running{p, cmp.Or(choose(s.tls, "https://"), "http://") + s.listen, s.admin, command.Process.Pid, stop}, nil
}

func (p proxy) ours() bool { return strings.HasPrefix(p.name, "brunt") }

// checkLog fails if our gateway was spared any of its logging.
func (r running) checkLog() error {
	page, err := rig.Fetch("http://" + r.admin + "/metrics")
	if err == nil && !strings.Contains(string(page), "access_log_dropped_total 0\n") {
		return fmt.Errorf("%s dropped lines of its log", r.name)
	}
	return err
}

const users = 1000

// guarded checks tokens, counts requests by user, and logs. It also writes the users' tokens.
func (b *bench) guarded() (proxy, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return proxy{}, err
	}
	tokens := "token\n"
	for user := range users {
		token, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{
			"sub": fmt.Sprint("user", user),
			"exp": time.Now().Add(24 * time.Hour).Unix(),
		}).SignedString(key)
		tokens += token + "\n"
		if err != nil {
			return proxy{}, err
		}
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	return b.gateway("brunt-gateway with JWT, rate limit and access log",
			"access_log: access.log\njwt: {users: {keys: [jwt.pem], claims: {sub: X-User}}}\nrate_limits: {each: {by: 'claim:sub', rate: 100000/s}}", ", jwt: users, rate_limit: each"),
		errors.Join(err, b.write("tokens.csv", []byte(tokens)),
			b.write("jwt.pem", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
}

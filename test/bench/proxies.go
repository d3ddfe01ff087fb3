//go:build linux

package main

import (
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

// proxySetup is what every proxy in a comparison is asked to do.
type proxySetup struct {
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
	config  func(proxySetup) string
}

func textIf(condition bool, text string) string {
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

// gateway describes brunt-gateway. The YAML in top is added at the config's top level, and route to its last route.
func (b *bench) gateway(name, top, route string) proxy {
	command := func(config string) []string {
		return slices.Concat(b.wrapper, []string{b.brunt + "-gateway", "--config", config})
	}
	return proxy{name, command, func(setup proxySetup) string {
		const format = `listen: {address: %q%s}
admin: %s
upstreams: {api: {servers: [%s://%s]}}
%s
routes:
%s- {match: /, upstream: api%s}
`
		scheme := "http"
		if setup.grpc {
			scheme = "h2c"
		}
		tls := textIf(setup.tls, ", tls: {cert: key.pem, key: key.pem}")
		routes := repeated(setup.routes, "- {match: /service%d/, upstream: api}\n")
		return fmt.Sprintf(format, setup.listen, tls, setup.admin, scheme, setup.upstream, top, routes, route)
	}}
}

func nginxProxy(name, inServerLine, inLocation string) proxy {
	command := func(config string) []string {
		return []string{"nginx", "-p", filepath.Dir(config), "-c", config, "-e", "/dev/null"}
	}
	return proxy{name, command, func(setup proxySetup) string {
		protocol, pass := textIf(setup.tls, "ssl http2"), "proxy_pass http://api"
		if setup.h2c {
			protocol = "http2"
		}
		if setup.grpc {
			protocol, pass = "http2", "grpc_pass grpc://api"
		}
		routes := repeated(setup.routes, "location /service%d/ { proxy_pass http://api; }\n")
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
}`, setup.upstream, inServerLine, setup.listen, protocol, routes, pass, inLocation)
	}}
}

func haproxyProxy(name, inDefaults string) proxy {
	command := func(config string) []string { return []string{"haproxy", "-db", "-f", config} }
	return proxy{name, command, func(setup proxySetup) string {
		protocol := textIf(setup.tls, "ssl crt key.pem alpn h2,http/1.1") + textIf(setup.h2c || setup.grpc, "proto h2")
		routing := textIf(setup.routes > 0, "use_backend %[path,map_beg(routes.map)]")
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
`, inDefaults, setup.listen, protocol, routing, setup.upstream, textIf(setup.grpc, "proto h2"))
	}}
}

var (
	nginx   = nginxProxy("nginx", "", "")
	haproxy = haproxyProxy("HAProxy", "")
	caddy   = proxy{name: "Caddy", command: caddyCommand, config: caddyConfig}
)

func caddyCommand(config string) []string {
	return []string{"caddy", "run", "--adapter", "caddyfile", "--config", config}
}

func caddyConfig(setup proxySetup) string {
	const format = "{\n\tadmin off\n}\nhttp://:%s {\n\tbind %s\n\treverse_proxy %s {\n\t\ttransport http {\n\t\t\tkeepalive_idle_conns_per_host 512\n\t\t}\n\t}\n}\n"
	host, port, _ := strings.Cut(setup.listen, ":")
	return fmt.Sprintf(format, port, host, setup.upstream)
}

// runningProxy is a proxy that has been started.
type runningProxy struct {
	proxy
	origin string
	admin  string
	pid    int
	stop   func()
}

func (b *bench) startProxy(p proxy, setup proxySetup) (r runningProxy, err error) {
	setup.listen, err = backend.FreeAddress()
	if err != nil {
		return r, err
	}
	setup.admin, err = backend.FreeAddress()
	if err != nil {
		return r, err
	}
	config := filepath.Join(b.dir, "proxy-"+strings.ReplaceAll(setup.listen, ":", "-"))
	err = errors.Join(
		os.WriteFile(config, []byte(p.config(setup)), 0o600),
		b.write("routes.map", []byte(repeated(setup.routes, "/service%d/ api\n"))),
	)
	if err != nil {
		return r, err
	}
	command := rig.Pinned(b.serverCore, p.command(config)...)
	command.Dir = b.dir
	command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+b.dir, "XDG_DATA_HOME="+b.dir)
	stop, err := rig.StartListening(command, setup.listen)
	if err != nil {
		return r, fmt.Errorf("%s: %w", p.name, err)
	}
	scheme := "http://"
	if setup.tls {
		scheme = "https://"
	}
	return runningProxy{
		proxy: p, origin: scheme + setup.listen, admin: setup.admin, pid: command.Process.Pid, stop: stop,
	}, nil
}

func (p proxy) isBrunt() bool { return strings.HasPrefix(p.name, "brunt") }

// checkLog fails if the gateway dropped lines of its access log, which would have saved it work.
func (r runningProxy) checkLog() error {
	page, err := rig.Fetch("http://" + r.admin + "/metrics")
	if err == nil && !strings.Contains(string(page), "access_log_dropped_total 0\n") {
		return fmt.Errorf("%s dropped lines of its log", r.name)
	}
	return err
}

const users = 1000

// guardedGateway describes a gateway that verifies JWTs, limits the rate per user, and writes an access log. It also
// writes the users' tokens to tokens.csv.
func (b *bench) guardedGateway() (proxy, error) {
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
		if err != nil {
			return proxy{}, err
		}
		tokens += token + "\n"
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	publicPEM := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})
	err = errors.Join(err, b.write("tokens.csv", []byte(tokens)), b.write("jwt.pem", publicPEM))
	const top = "access_log: access.log\njwt: {users: {keys: [jwt.pem], claims: {sub: X-User}}}\nrate_limits: {each: {by: 'claim:sub', rate: 100000/s}}"
	const route = ", jwt: users, rate_limit: each"
	return b.gateway("brunt-gateway with JWT, rate limit and access log", top, route), err
}

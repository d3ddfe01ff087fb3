//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

const nginxConfig = `daemon off;
master_process off;
worker_rlimit_nofile 16384;
pid nginx.pid;
events { worker_connections 16000; }
http {
	access_log off;
	log_not_found off;
	keepalive_requests 1000000000;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	sendfile on;
	open_file_cache max=10;
	server {
		listen %s %s backlog=16384;
		ssl_certificate key.pem;
		ssl_certificate_key key.pem;
		ssl_protocols TLSv1.3;
		ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
		location = /small { return 200 "Hello, World!"; }
		location = /matches { return 200 '{"id":123456}'; }
		location = /large { root .; }
		location = /mebibyte { root .; }
		location = /gibibyte { root .; }
		location /service { return 200 "Hello, World!"; }
	}
}
`

// withNginx runs use with the origin of an nginx on the server's core. Without
// nginx it says so, and does nothing.
func (b *bench) withNginx(option string, use func(origin string) error) error {
	return b.withNginxOn(b.serverCore, option, use)
}

func (b *bench) withNginxOn(core int, option string, use func(origin string) error) error {
	if !installed("nginx") {
		return nil
	}
	address, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	scheme := "http"
	if strings.Contains(option, "ssl") {
		scheme = "https"
	}
	err = errors.Join(
		b.write("large", make([]byte, 64<<10)),
		b.write("mebibyte", make([]byte, 1<<20)),
		b.write("gibibyte", nil),
		os.Truncate(filepath.Join(b.dir, "gibibyte"), 1<<30),
		b.write("nginx.conf", fmt.Appendf(nil, nginxConfig, address, option)),
	)
	if err != nil {
		return err
	}
	stop, err := rig.StartListening(rig.Pinned(core, "nginx", "-p", b.dir, "-c", "nginx.conf", "-e", "stderr"), address)
	if err != nil {
		return fmt.Errorf("nginx: %w", err)
	}
	defer stop()
	return use(scheme + "://" + address)
}

func (b *bench) write(name string, data []byte) error {
	return os.WriteFile(filepath.Join(b.dir, name), data, 0o600)
}

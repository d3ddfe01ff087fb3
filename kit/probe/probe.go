// Package probe lets brunt see inside a service: profiles, runtime metrics, its
// container's figures, and the pools, guards and knobs that it registers.
//
//	probe.Start("127.0.0.1:6060", probe.Options{})
//
// It uses the standard library alone, and adds nothing to http.DefaultServeMux.
// While nobody is asking it anything, it does no work. Its pages show function
// names and can slow the service, so keep them off public addresses.
package probe

// `brunt --build` compiles most of this package into other modules, so it keeps
// to the language and library of Go 1.21, except in files with a build tag and
// those that Source leaves out.

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Options configures a probe. With the zero value, anyone who can reach a TCP address may read the pages, and nobody
// there may change a knob.
type Options struct {
	// Token, if it is set, must be sent as "Authorization: Bearer TOKEN" for every page, and allows changing knobs.
	// Set it wherever the pages share an address with anything else, or a proxy can reach them. A private Unix socket
	// needs none.
	Token string
}

// Server is a running probe.
type Server struct {
	listener net.Listener
	http     *http.Server
}

// Start serves the probe in the background. The address is "host:port", where a
// missing host means loopback, or "unix:PATH" in a folder that only this user
// can enter.
func Start(address string, options Options) (*Server, error) {
	return start(address, options, func(p *pages) http.Handler { return p })
}

// start serves the handler that wrap returns. `brunt --build` adds to the pages there.
func start(address string, options Options, wrap func(*pages) http.Handler) (*Server, error) {
	pages := &pages{token: options.Token}
	network := "tcp"
	if path, isUnix := strings.CutPrefix(address, "unix:"); isUnix {
		// An abstract socket is in no folder, and every user can connect to it.
		if path == "" || path[0] == '@' || path[0] == 0 {
			return nil, errors.New("probe: write unix:PATH, with a path in a folder that has mode 0700")
		}
		// The socket's own mode could only be narrowed after it was open to all.
		folder, err := os.Stat(filepath.Dir(path))
		if err == nil && folder.Mode().Perm()&0o077 != 0 && os.PathSeparator == '/' {
			return nil, fmt.Errorf("probe: other users can enter %s; put the socket in a folder with mode 0700",
				filepath.Dir(path))
		}
		network, address, pages.private = "unix", path, true
	} else if address == "" { // which net.Listen takes for every interface
		address = "127.0.0.1:0"
	} else if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	// A timed profile moves its own write deadline.
	s := &Server{listener, &http.Server{
		Handler:           wrap(pages),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
	}}
	go s.http.Serve(listener)
	return s, nil
}

// Addr is where the probe listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close stops serving. Knobs that were changed go back when their leases end.
func (s *Server) Close() error {
	defer s.listener.Close() // which Serve may not have taken over yet
	return s.http.Close()
}

// Handler returns the probe's pages, to mount on a server of your own at both /debug/pprof/ and /debug/brunt/. They
// can't tell who is behind a request, so set Options.Token unless that server is private and no proxy leads to it.
func Handler(options Options) http.Handler { return &pages{token: options.Token} }

type pages struct {
	token   string
	private bool
}

// ServeHTTP routes by hand: in a Go 1.21 module, ServeMux has no methods or wildcards.
func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	isTrusted := p.private || p.hasToken(r)
	if p.token != "" && !isTrusted {
		w.Header().Set("WWW-Authenticate", `Bearer realm="brunt probe"`) // by which brunt knows this answer
		http.Error(w, "the probe answers only with its token", http.StatusUnauthorized)
		return
	}
	if name, found := strings.CutPrefix(r.URL.Path, "/debug/pprof/"); found {
		serveProfile(w, r, name)
		return
	}
	knob, isKnob := knobName(r)
	switch {
	case r.URL.Path == "/debug/brunt/state":
		serveState(w, r.URL.Query())
	case r.URL.Path == "/debug/brunt/flight":
		serveFlight(w, r)
	case !isKnob:
		http.NotFound(w, r)
	case !isTrusted:
		http.Error(w, "changing a knob needs the probe's token, or its private socket", http.StatusForbidden)
	default:
		serveKnob(w, r, knob)
	}
}

func (p *pages) hasToken(r *http.Request) bool {
	sent, wanted := r.Header.Get("Authorization"), "Bearer "+p.token
	return p.token != "" && subtle.ConstantTimeCompare([]byte(sent), []byte(wanted)) == 1
}

func knobName(r *http.Request) (name string, isKnob bool) {
	return strings.CutPrefix(r.URL.Path, "/debug/brunt/knobs/")
}

// maxWindow bounds every profile and lease, so that nothing stays on for good.
const maxWindow = 5 * time.Minute

// window reads the "seconds" parameter. If that is bad, it answers the request.
func window(w http.ResponseWriter, r *http.Request, byDefault time.Duration) (time.Duration, bool) {
	text := r.URL.Query().Get("seconds")
	if text == "" {
		return byDefault, true
	}
	d, err := time.ParseDuration(text + "s")
	if err != nil || d <= 0 || d > maxWindow {
		http.Error(w, fmt.Sprintf("seconds must be above 0 and at most %.0f", maxWindow.Seconds()),
			http.StatusBadRequest)
		return 0, false
	}
	return d, true
}

// Package config reads the gateway's file. docs/gateway-config.md describes each key.
//
// A Config has been validated, has its defaults filled in, and is never changed afterwards, so other packages use it
// without checks or locks. Every error names the file, the line and the column. Simple makes the Config of a command
// line that has no file.
package config

import (
	"net/netip"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// Format is the version of the file's schema.
const Format = 1

// Config is a whole file.
type Config struct {
	Listen       []Listener
	Admin, Probe string // addresses, or empty
	Upstreams    []Upstream
	Routes       []Route
	Router       *router.Router // gives indexes of Routes
	JWT          []JWT
	RateLimits   []RateLimit
	Trusted      []netip.Prefix
	Limits       Limits
	Objectives   [Tiers]Objective
	Redis        Redis
	Tickets      Tickets
	AccessLog    string // a path, Stdout, or empty
	Tracing      Tracing
}

// Stdout is the AccessLog that is no file.
const Stdout = "stdout"

// Listener is an address to serve at.
type Listener struct {
	Address   string
	ReusePort bool
	TLS       *ServerTLS
}

// KeyPair is two paths.
type KeyPair struct{ Cert, Key string }

// ServerTLS names files, which are read again when they change.
type ServerTLS struct {
	Pairs          []KeyPair // the first is for a name that none has
	ClientCA       string
	ClientOptional bool
	MinVersion     uint16
}

// ClientTLS holds what its files held, so that a reload can tell whether they have changed.
type ClientTLS struct {
	CA, Cert, Key string // PEM
	ServerName    string
	Insecure      bool
}

// Upstream is servers that can stand in for one another.
type Upstream struct {
	Name                string
	Servers             []Server
	Timeout, StreamIdle time.Duration
	Retries             int
	Balance             Balance
	HashBy              Key
	Host                string // in place of the client's
	HTTP2               bool   // is offered to https servers
	TLS                 ClientTLS
	Health              Health
	SlowStart           time.Duration
	Limiter, Breaker    bool
	Slow                time.Duration // for the breaker; zero for the timeout
}

// Server is a URL's parts.
type Server struct {
	Scheme, Host string
	Port         uint16
}

// Balance is how a server is chosen.
type Balance string

// The kinds of Balance.
const (
	LeastLoaded Balance = "least-loaded"
	RoundRobin  Balance = "round-robin"
	Hash        Balance = "hash"
)

// Health is an active check. There is none without a Path.
type Health struct {
	Path           string
	Every, Timeout time.Duration
	Fails, Passes  int
}

// Key is a part of a request that tells callers, or things, apart.
type Key struct {
	Source Source
	Name   string
}

// Source is where a Key is found.
type Source string

// The kinds of Source.
const (
	Address Source = "address"
	Path    Source = "path"
	Header  Source = "header"
	Cookie  Source = "cookie"
	Query   Source = "query" // only for a token
	Claim   Source = "claim"
)

// Tier is 0 for P0, which is shed last, to 2.
type Tier int

// Tiers is how many there are.
const Tiers = 3

func (t Tier) String() string { return [Tiers]string{"P0", "P1", "P2"}[t] }

// Route is what is done with the requests that match a pattern.
type Route struct {
	Match             string
	Method            string // the method in Match, if it has one
	Upstream          string
	Strip             int // segments
	Tier              Tier
	Timeout           time.Duration
	LongPoll          bool
	Breaker           bool // it has an error-rate breaker of its own
	MaxBody           int64
	JWT               string
	RateLimits        []string
	Request, Response []Rule
	Degrade           Degrade
	Shadow            Shadow
}

// Rule removes the headers of a name, adds one, or does both.
type Rule struct {
	message.Field
	Remove, Add bool
}

// Degrade is what stands in for an upstream that can't answer.
type Degrade struct {
	Stale  time.Duration
	Shared bool     // all callers may have the same stale response
	Ignore []string // request headers that identify nobody
	Static *Static
}

// Static is a fixed response.
type Static struct {
	Status int
	Header message.Header
	Body   []byte
}

// Shadow is a copy of some requests. There is none without an Upstream.
type Shadow struct {
	Upstream string
	Share    float64
	Unsafe   bool
}

// JWT is a way of checking bearer tokens. It has a JWKS, or Keys, or a Secret.
type JWT struct {
	Name                 string
	JWKS, Secret         string
	Keys                 []string // PEM, or a JWK Set
	Algorithms, Audience []string
	Issuer               string
	Leeway               time.Duration
	Claims               []ClaimHeader
	TokenFrom            []Key // headers, cookies and query parameters; at least one
}

// ClaimHeader passes a claim to the upstream.
type ClaimHeader struct{ Claim, Header string }

// RateLimit is counted over all the routes that name it.
type RateLimit struct {
	Name     string
	By       Key
	Interval time.Duration // between requests, at the steady rate
	Burst    int
	Shared   bool
}

// Limits bounds what a client may take.
type Limits struct {
	MaxHeader, MaxConnections                        int   // the latter is zero for what the descriptors allow
	MaxBody, StaleMemory                             int64 // the latter is zero for what the memory allows
	HeaderTimeout, ClientTimeout, IdleTimeout, Drain time.Duration
}

// Objective is what a tier should achieve.
type Objective struct {
	Availability float64
	Latency      time.Duration
	Within       float64 // the share of requests that should take no longer
}

// Redis is what replicas share. There is none without a URL.
type Redis struct{ URL, Secret, Prefix string }

// Tickets is where the keys of session tickets are kept, if not in memory alone.
type Tickets struct {
	Redis  bool
	File   string
	Rotate time.Duration
}

// Tracing is where spans go. There are none without an Endpoint.
type Tracing struct {
	Endpoint, Service string
	Share             float64
}

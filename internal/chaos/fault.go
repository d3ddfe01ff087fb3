// Package chaos is a proxy that injects faults into the traffic sent through it.
//
// A Proxy listens on one Route and passes each connection on. It copies bytes whatever their protocol, and parses HTTP
// only if a fault needs to. A Fault is a set of effects, such as a delay or a share of resets. Each effect has its own
// seeded random numbers, so a run can be repeated.
//
// A Timeline has a scenario's routes and its FaultWindows. Phases cuts it into stretches in which no fault begins or
// ends, and a ProxySet plays those on time.
package chaos

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/units"
)

// Direction is a way in which bytes go, or both.
type Direction uint8

// Requests go from the side that connected.
const (
	Requests Direction = 1 << iota
	Replies
)

// Fault is what a proxy does to its traffic. The zero value does nothing. Settings says what each field means.
type Fault struct {
	Delay, Jitter          time.Duration
	Bandwidth              float64 // bytes a second; zero for no cap
	Resets                 float64
	Partition              Direction
	TLSFailures, TLSStalls float64
	Reconnect              bool

	Errors      float64
	Status      int
	Truncations float64
	Slowdown    time.Duration
}

// NeedsHTTP reports whether a proxy must read requests for it.
func (f Fault) NeedsHTTP() bool { return f.Errors+f.Truncations > 0 || f.Slowdown > 0 }

// NeedsTLS reports whether it acts on handshakes.
func (f Fault) NeedsTLS() bool { return f.TLSFailures+f.TLSStalls > 0 }

// Check finds settings that don't go together.
func (f Fault) Check() error {
	switch {
	case f.Status != 0 && f.Errors == 0:
		return errors.New("status sets the status code of the error responses, so it needs errors")
	case f.NeedsHTTP() && f.NeedsTLS():
		return errTLSAndHTTP
	}
	return nil
}

var errTLSAndHTTP = errors.New("HTTP faults need traffic that is not encrypted, so one proxy can't have both those and TLS faults")

// With is f and g at once.
func (f Fault) With(g Fault) Fault {
	either := func(a, b float64) float64 { return a + b - a*b }
	if f.Bandwidth == 0 || g.Bandwidth > 0 && g.Bandwidth < f.Bandwidth {
		f.Bandwidth = g.Bandwidth
	}
	return Fault{
		Delay: f.Delay + g.Delay, Jitter: f.Jitter +
			g.Jitter, Bandwidth: f.Bandwidth, Resets: either(f.Resets, g.Resets), Partition: f.Partition | g.Partition,
		TLSFailures: either(f.TLSFailures, g.TLSFailures), TLSStalls: either(f.TLSStalls, g.TLSStalls), Reconnect: f.Reconnect || g.Reconnect,
		Errors: either(f.Errors, g.Errors), Status: cmp.Or(g.Status, f.Status), Truncations: either(f.Truncations, g.Truncations), Slowdown: f.Slowdown + g.Slowdown,
	}
}

// Setting is one field of a Fault, as a flag or a scenario gives it.
type Setting struct {
	Name, About string
	Unit        Unit
	Effect      Effect
	// Phrase puts a value in words, for a breaking point. It is empty for a setting that has no strength.
	Phrase string
	Set    func(f *Fault, text string) error
}

// Unit is what a setting's value is.
type Unit string

// The units.
const (
	Time    Unit = "time"
	Share   Unit = "share"
	Speed   Unit = "speed"
	Way     Unit = "direction"
	Code    Unit = "status"
	YesOrNo Unit = "bool"
	longest      = time.Hour
	minRate      = 100 // bytes a second
)

// Settings is all that there are.
var Settings = []Setting{
	{
		"delay", "delay every response by this long", Time, delaying, "a delay of %s",
		setTime(func(f *Fault) *time.Duration { return &f.Delay }),
	},
	{
		"jitter", "vary --delay by up to this much either way, keeping the order", Time, delaying, "a jitter of %s",
		setTime(func(f *Fault) *time.Duration { return &f.Jitter }),
	},
	{
		"bandwidth", "bytes a second each way, over all connections, as 500kB or 10Mbit", Speed, throttling,
		"a bandwidth of %s", setBandwidth,
	},
	{
		"resets", "reset the connection at this share of calls", Share, resetting, "%s of calls reset",
		setShare(func(f *Fault) *float64 { return &f.Resets }),
	},
	{"partition", "silently hold back requests, replies or both", Way, partitioning, "a partition of %s", setPartition},
	{
		"tls_fail", "refuse this share of TLS handshakes", Share, failingTLS, "%s of handshakes failing",
		setShare(func(f *Fault) *float64 { return &f.TLSFailures }),
	},
	{
		"tls_stall", "leave this share of TLS handshakes unanswered", Share, stallingTLS, "%s of handshakes stalling",
		setShare(func(f *Fault) *float64 { return &f.TLSStalls }),
	},
	{"reconnect", "reset every open connection as the fault begins", YesOrNo, reconnecting, "", setReconnect},
	{
		"errors", "answer this share of HTTP requests with an error", Share, erring, "%s of calls failing",
		setShare(func(f *Fault) *float64 { return &f.Errors }),
	},
	{"status", "the HTTP status that --errors sends (default 503)", Code, erring, "", setStatus},
	{
		"truncate", "cut this share of HTTP bodies short", Share, truncating, "%s of bodies cut short",
		setShare(func(f *Fault) *float64 { return &f.Truncations }),
	},
	{
		"slowdown", "delay each HTTP request by this long for every request that is being delayed, like a backend that slows under load",
		Time, slowing, "a slowdown of %s", setTime(func(f *Fault) *time.Duration { return &f.Slowdown }),
	},
}

func setTime(field func(*Fault) *time.Duration) func(*Fault, string) error {
	return func(f *Fault, text string) error {
		// A bare 100 is milliseconds to some and seconds to others.
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if err != nil || d < 0 || d > longest {
			return errors.New("write a time of up to an hour with its unit, such as 100ms")
		}
		*field(f) = d
		return nil
	}
}

func setShare(field func(*Fault) *float64) func(*Fault, string) error {
	return func(f *Fault, text string) error {
		share, err := units.ParseShare(text)
		if err != nil {
			return err
		}
		*field(f) = share
		return nil
	}
}

func setBandwidth(f *Fault, text string) error {
	bandwidth, err := units.ParseBandwidth(text)
	if err != nil || bandwidth < minRate || bandwidth > 1e12 {
		return units.Advise(err, "write from 100 bytes to 1TB a second, such as 500kB or 10Mbit")
	}
	f.Bandwidth = bandwidth
	return nil
}

func setPartition(f *Fault, text string) error {
	f.Partition = map[string]Direction{
		"requests": Requests,
		"replies":  Replies,
		"both":     Requests | Replies,
		"true":     Requests | Replies,
	}[strings.ToLower(text)]
	if f.Partition == 0 {
		return errors.New("write requests, replies or both")
	}
	return nil
}

func setReconnect(f *Fault, text string) error {
	var known bool
	f.Reconnect, known = map[string]bool{
		"true":  true,
		"yes":   true,
		"on":    true,
		"false": false,
		"no":    false,
		"off":   false,
	}[strings.ToLower(text)]
	if !known {
		return errors.New("write true or false")
	}
	return nil
}

func setStatus(f *Fault, text string) (err error) {
	f.Status, err = strconv.Atoi(text)
	if err != nil || f.Status < 400 || f.Status > 599 {
		return errors.New("write a status from 400 to 599")
	}
	return nil
}

package script

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
)

// MaxBundle bounds a script that travels, with all its files.
const MaxBundle = 512 << 20

var errTooLargeToSend = fmt.Errorf("with its files, the target is larger than the %d MiB that can be sent to workers",
	MaxBundle>>20)

// bundle is what another process needs to make the same script. It has no
// way to name a socket, a source address or a command. The body and then the
// files follow it as they are, since gob would copy them several times.
type bundle struct {
	Target           string
	IsFile, IsLog    bool
	Held, Summarized bool
	Files            []bundleFile
	Env              map[string]string

	// Options is whole, so that a new option travels with no change here. Only the body is
	// taken out, and what scenario.Dialing does not encode. The fields below make up for those.
	Options             Options
	BodySize            int
	HasBody, AllMethods bool   // gob doesn't tell nil from empty
	Key                 []byte // the private key of the client's certificate
	Chain               [][]byte
}

type bundleFile struct {
	Name string
	Size int
}

// Pack encodes a script that was made with Options.Travels, as parts to put end
// to end. They hold its secrets, and share its memory.
func (s *Script) Pack() (parts [][]byte, err error) {
	p := bundle{
		Target:     s.target,
		IsFile:     s.File != "",
		IsLog:      s.Replay != nil,
		Held:       s.hold != nil,
		Summarized: s.Replay != nil && s.Replay.busiest != nil,
		Env:        s.inputs.env,
	}
	if err := p.setOptions(s.madeWith); err != nil {
		return nil, err
	}
	if p.IsFile {
		p.Target = filepath.ToSlash(p.Target)
		if _, err := s.inputs.read(s.target, MaxBundle); err != nil { // a log that is yet to be read
			return nil, err
		}
	}
	parts = [][]byte{nil, s.madeWith.Request.Body}
	size := p.BodySize
	for _, name := range slices.Sorted(maps.Keys(s.inputs.files)) {
		data := s.inputs.files[name]
		p.Files = append(p.Files, bundleFile{name, len(data)})
		parts = append(parts, data)
		size += len(data)
	}
	var head bytes.Buffer
	err = gob.NewEncoder(&head).Encode(p)
	if err == nil && head.Len()+size > MaxBundle {
		err = errTooLargeToSend
	}
	parts[0] = head.Bytes()
	return parts, err
}

// setOptions puts all of o in p, except for the bytes of the body.
func (p *bundle) setOptions(o Options) (err error) {
	dialing := o.Request.Dialing
	if dialing.Socket != "" || dialing.Sources != nil {
		return errors.New("--unix-socket and --source-address name things of this machine, so they don't go with workers")
	}
	for _, certificate := range dialing.Certificates {
		p.Chain = certificate.Certificate
		p.Key, err = x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
		if err != nil {
			return err
		}
	}
	p.BodySize = len(o.Request.Body)
	p.HasBody = o.Request.Body != nil
	p.AllMethods = o.Methods == nil
	o.Request.Body = nil
	o.Protos = withSlashes(o.Protos)
	o.ProtoRoots = withSlashes(o.ProtoRoots)
	p.Options = o
	return nil
}

func withSlashes(paths []string) (slashed []string) {
	for _, path := range paths {
		slashed = append(slashed, filepath.ToSlash(path))
	}
	return slashed
}

// Unpack makes one generator's share of a packed script. It reads no file or
// variable of this machine, and connects to nothing. The script keeps packed.
func Unpack(ctx context.Context, packed []byte, share load.Share) (s *Script, err error) {
	var p bundle
	rest := bytes.NewBuffer(packed)
	if err := gob.NewDecoder(rest).Decode(&p); err != nil {
		return nil, fmt.Errorf("the scenario is damaged: %w", err)
	}
	o, err := p.options(rest.Bytes())
	o.share = share
	switch {
	case err != nil:
	case p.IsLog:
		s, err = FromLog(p.Target, o)
		if err == nil && p.Summarized {
			err = s.Summarize()
		}
	case p.IsFile:
		s, err = FromFile(ctx, p.Target, o)
	default:
		s, err = FromURL(ctx, p.Target, o)
		if err == nil && p.Held {
			err = s.Hold()
		}
	}
	return s, err
}

// options undoes setOptions. contents is the body and then the files.
func (p *bundle) options(contents []byte) (o Options, err error) {
	o = p.Options
	o.Travels = false
	o.given = &inputs{sealed: true, files: map[string][]byte{}, env: p.Env}
	for i, f := range append([]bundleFile{{Size: p.BodySize}}, p.Files...) {
		if f.Size < 0 || f.Size > len(contents) {
			return o, errors.New("the scenario is damaged: it is cut short")
		}
		if data := contents[:f.Size:f.Size]; i > 0 {
			o.given.files[f.Name] = data
		} else if p.HasBody {
			o.Request.Body = data
		}
		contents = contents[f.Size:]
	}
	if !p.AllMethods && o.Methods == nil {
		o.Methods = []string{}
	}
	d := &o.Request.Dialing
	if o.Authorities != nil {
		d.Authorities = x509.NewCertPool()
		d.Authorities.AppendCertsFromPEM(o.Authorities)
	}
	if p.Key != nil {
		d.Certificates = []tls.Certificate{{Certificate: p.Chain}}
		d.Certificates[0].PrivateKey, err = x509.ParsePKCS8PrivateKey(p.Key)
	}
	if o.To != nil && err == nil {
		o.To, err = scenario.ParseURL(o.To.String())
	}
	return o, err
}

// Destination is somewhere that a script connects to.
type Destination struct {
	Host string // a name, or an IP address
	Port uint16
}

// Destinations is all of them. A name that --resolve covers is given as its addresses.
func (s *Script) Destinations() (all []Destination) {
	for _, r := range s.routes {
		if proxy := r.to.Dialing.Proxy; proxy != nil {
			all = append(all, Destination{proxy.Host, proxy.Port})
		}
		for _, address := range r.to.Pinned() {
			all = append(all, Destination{address.String(), r.to.Port()})
		}
		if r.to.Pinned() == nil {
			all = append(all, Destination{r.to.URL.Hostname(), r.to.Port()})
		}
	}
	return all
}

// EndState is what playing has left in a share of a script.
type EndState struct {
	RanOut      string
	Setups      uint64
	SharedFlows uint64
	Secrets     []string
	Log         accesslog.Counts
	LogError    string
}

// EndState is since the last call.
func (s *Script) EndState() EndState {
	a := EndState{RanOut: s.RanOut(), Setups: s.setups.Swap(0), Secrets: s.Request.Secrets[s.secretsTold:]}
	a.SharedFlows = s.users.shared.Swap(0)
	s.secretsTold = len(s.Request.Secrets)
	if s.Replay != nil {
		a.Log = s.Replay.Log.Counts
		if s.Replay.Log.Err != nil {
			a.LogError = s.Replay.Log.Err.Error()
		}
	}
	return a
}

// Absorb makes s as if it had been played here.
func (s *Script) Absorb(a EndState) {
	s.setups.Add(a.Setups)
	s.users.shared.Add(a.SharedFlows)
	if a.RanOut != "" {
		s.ranOut.Store(&a.RanOut)
	}
	s.Request.Secrets = append(s.Request.Secrets, a.Secrets...)
	if s.Replay != nil {
		s.Replay.Log.Counts = a.Log
		if a.LogError != "" {
			s.Replay.Log.Err = errors.New(a.LogError)
		}
	}
}

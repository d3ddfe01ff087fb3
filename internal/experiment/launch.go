package experiment

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/proc"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h1"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Launch says how to start the service. The zero value means that it is running already.
type Launch struct {
	Build  string   // a main package to build with the probe; Args are then its arguments
	From   string   // a copy of that package, to build in its place
	Args   []string // otherwise the command
	Env    []string // NAME=VALUE, for the service alone
	Limits target.Limits
	// Compared is the part of Env that one side of ab has to itself. The run names the side by it.
	Compared []string
}

const (
	// startWithin leaves time for a `go run` with a cold cache.
	startWithin = 3 * time.Minute
	hintAfter   = 3 * time.Second
	// readyWithin is how long a 502, 503 or 504 is taken for "not ready yet".
	readyWithin = 30 * time.Second
	outputFile  = "service.log"
	// mostOutput is kept of all of a service's lives, the latest first.
	mostOutput = 4 << 20
)

// launched is a service that we started.
type launched struct {
	*target.Service // nil between two lives
	command         target.Command
	built           *target.Built // nil without --build
	lives           int
	hasPprof        bool // in its last life
}

func (s *session) launch(ctx context.Context, local bool) (err error) {
	if s.Launch.Build == "" && len(s.Launch.Args) == 0 {
		return nil
	}
	if !local {
		return fmt.Errorf("%s is not this machine, so the load would not reach a service that was started here", s.Script.Request.URL.Hostname())
	}
	if err := s.checkVacant(); err != nil {
		return err
	}
	l := &launched{command: target.Command{Args: s.Launch.Args}}
	if s.Launch.Build != "" {
		s.Audience.Say("Building " + s.Launch.Build + " with the probe.")
		if l.built, err = target.Build(ctx, cmp.Or(s.Launch.From, s.Launch.Build)); err != nil {
			return err
		}
		l.command = l.built.Command(s.Launch.Args)
		s.sources.Roots = append(slices.Clone(s.sources.Roots), l.built.ModuleDir)
		for _, warning := range l.built.Warnings {
			s.warn(strings.TrimSuffix(warning, "."))
		}
	}
	l.command.Env, l.command.Limits = append(l.command.Env, s.Launch.Env...), s.Launch.Limits
	s.launched, s.run.Launch = l, &store.Launch{Command: []string{}, Built: s.Launch.Build, CPUs: s.Launch.Limits.CPUs, MemoryBytes: s.Launch.Limits.MemoryBytes}
	if l.built != nil && s.Launch.From == "" {
		s.run.Launch.Folder = importedFolder(s.Launch.Build, l.built.Dir)
	}
	s.run.Launch.Command = s.secrets().Arguments(s.Launch.Args)
	return s.startService(ctx)
}

// importedFolder is dir as seen from here, or empty if the package's name is a path already.
func importedFolder(name, dir string) string {
	if _, err := os.Stat(name); err == nil {
		return ""
	}
	here, _ := os.Getwd()
	relative, _ := filepath.Rel(here, dir)
	return cmp.Or(relative, dir)
}

func (s *session) checkVacant() error {
	for _, route := range s.endpoint.Routes() {
		if behind := s.Rig.Behind(route.To.String()); behind != route.To.String() { // a proxy of ours is in front of the service
			address, err := net.ResolveTCPAddr("tcp", behind)
			if err != nil {
				continue
			}
			route.To = netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		conn, err := route.Dial(ctx)
		if cancel(); err == nil {
			address := cmp.Or(route.Socket, route.To.String())
			conn.Close()
			return fmt.Errorf("something is already listening at %s, and would get the load; stop it first", address)
		}
	}
	return nil
}

// startService starts a life of the service, and waits until it answers.
func (s *session) startService(ctx context.Context) (err error) {
	l := s.launched
	if l.built != nil {
		os.Remove(l.built.Socket) // which a service that died has left
	}
	if l.lives > 0 {
		if err := s.checkVacant(); err != nil {
			return err
		}
	}
	if l.Service, err = target.Start(l.command); err != nil {
		return err
	}
	s.run.Launch.Cores = l.Cores
	if l.lives++; l.lives == 1 {
		s.Audience.Say(fmt.Sprintf("Started the service as process %d; waiting for it to answer.", l.PID()))
	}
	if err := s.awaitService(ctx); err != nil {
		l.Stop()
		err = fmt.Errorf("%w%s", err, s.lastOutput())
		s.stopService()
		return err
	}
	return nil
}

// awaitService repeats the request, or a harmless one if that could change
// anything, until there is a reply.
func (s *session) awaitService(ctx context.Context) error {
	knock := s.Script.Request
	if method := knock.EffectiveMethod(); method != http.MethodGet && method != http.MethodHead || !s.Script.Plain() {
		origin := knock.Origin()
		origin.User, origin.Path = nil, knock.URL.Path
		knock = scenario.Request{URL: origin, Method: http.MethodOptions, HTTP2: knock.HTTP2}
	}
	driver := h1.Drivers(s.endpoint)
	if knock.HTTP2 {
		driver = h2.Drivers(s.endpoint, h2.Options{})
	}
	request, err := knock.Render()
	if err != nil {
		return err
	}
	engine, err := load.NewEngine(load.Config{Loops: 1, Connections: 1, NewPoller: transport.NewNative, NewDrivers: []func(load.Host) load.Driver{driver}})
	if err != nil {
		return err
	}
	defer engine.Close()
	var firstReply time.Time
	hintAt := time.Now().Add(hintAfter)
	return s.launched.Await(ctx, startWithin, func(ctx context.Context) bool {
		r, _ := engine.Ask(ctx, *request, s.Timeout)
		if r.Errors[load.Refused]+r.Errors[load.Reset]+r.Errors[load.Local] > 0 || r.Interrupted {
			if time.Now().After(hintAt) {
				s.Audience.Say(s.whereItListens())
				hintAt = time.Now().Add(time.Minute)
			}
			return false
		}
		if firstReply.IsZero() {
			firstReply = time.Now()
		}
		return r.Status[502]+r.Status[503]+r.Status[504]+r.Errors[load.Timeout] == 0 || time.Since(firstReply) > readyWithin
	})
}

// whereItListens is no error, since a service may open its ports one by one.
func (s *session) whereItListens() string {
	var addresses []string
	for _, o := range s.launched.listeners() {
		addresses = append(addresses, o.Address.String())
	}
	text := fmt.Sprintf("Nothing answers at %s yet; waiting for up to %s.", s.Script.Request.URL.Host, startWithin)
	if addresses != nil {
		text += fmt.Sprintf(" The service listens at %s: change the URL, or give the service its own arguments after --.", strings.Join(slices.Compact(addresses), " and "))
	}
	return text
}

// lastOutput is for the terminal only: a report may be sent to anyone.
func (s *session) lastOutput() string {
	const most = 15
	output := strings.TrimSpace(s.secrets().Text(s.launched.Output()))
	if output == "" {
		return ""
	}
	lines := strings.Split(strings.ReplaceAll(output, "\t", "    "), "\n")
	// A Go crash starts with its cause, and ends with pages of stacks.
	from := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "panic: ") || strings.HasPrefix(l, "fatal error: ") })
	usage := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(strings.ToLower(l), "usage") })
	if from < 0 && usage >= 0 { // the mistake comes just before that
		from = max(usage-2, 0)
	} else if from < 0 {
		from = max(len(lines)-most, 0)
	}
	return "\nIts last output:\n  " + strings.Join(lines[from:min(from+most, len(lines))], "\n  ")
}

// stopService ends a life of a service that we started, and adds what it did to the run.
func (s *session) stopService() {
	l, record := s.launched, s.run.Launch
	if l == nil || l.Service == nil {
		return
	}
	crashed := s.run.Stopped == store.Crashed && record.Death == ""
	if crashed {
		record.Death = l.Death()
	}
	if l.Stop(); crashed {
		s.Audience.Say("The service " + record.Death + "." + s.lastOutput())
	}
	output := append(s.run.Files[outputFile], s.secrets().Text(l.Output())...)
	s.run.Files[outputFile] = output[max(len(output)-mostOutput, 0):]
	collections := l.Collections()
	record.GCCycles += int(collections.Cycles)
	record.GCLongestPauseMS = max(record.GCLongestPauseMS, collections.LongestPause.Seconds()*1e3)
	l.Service = nil
}

// releaseService stops it for good.
func (s *session) releaseService() {
	if s.stopService(); s.launched != nil {
		s.launched.built.Remove()
	}
}

// listeners is those of the service and all its descendants.
func (l *launched) listeners() []proc.Listener {
	return slices.DeleteFunc(proc.Listeners(), func(o proc.Listener) bool { return !l.Owns(o.PID) })
}

// serverPID is the process that listens on port, which under `go run` or a
// script is not the command's own. Of a parent and its workers, it is the last worker.
func (l *launched) serverPID(port uint16) (pid int) {
	for _, o := range l.listeners() {
		if o.Address.Port() == port {
			pid = max(pid, o.PID)
		}
	}
	return pid
}

// sources lists where the service's profiles may be, but for the target's own
// port. l may be nil.
func (l *launched) sources(targetPort uint16) (sources []*pprof.Client) {
	if l == nil {
		return nil
	}
	if l.built != nil {
		sources = append(sources, pprof.NewSocket(l.built.Socket))
	}
	for _, o := range l.listeners() {
		if source, err := pprof.New(o.Reach().String(), pages.Access{}); err == nil && o.Address.Port() != targetPort {
			sources = append(sources, source)
		}
	}
	return sources
}

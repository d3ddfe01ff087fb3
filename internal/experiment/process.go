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
	"github.com/brunt-dev/brunt/internal/redact"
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

func (l Launch) isSet() bool { return l.Build != "" || len(l.Args) > 0 }

const (
	// startWithin leaves time for a `go run` with a cold cache.
	startWithin = 3 * time.Minute
	hintAfter   = 3 * time.Second
	// readyWithin is how long a 502, 503 or 504 is taken for "not ready yet".
	readyWithin = 30 * time.Second
	outputFile  = "service.log"
	// maxOutput is how much is kept of all of a service's processes, the latest first.
	maxOutput = 4 << 20
)

// process is a Service that brunt starts.
type process struct {
	setup    *Setup
	endpoint transport.Endpoint
	log      *Log

	command target.Command
	built   *target.Built   // nil without --build
	running *target.Service // nil while it is stopped
	starts  int
	// outputRead is the position up to which NewOutput has read.
	outputRead int64
}

// newProcess builds the service if need be, and does not start it.
func newProcess(ctx context.Context, setup *Setup, endpoint transport.Endpoint, log *Log) (p *process, err error) {
	launch := setup.Launch
	if !endpoint.Local() {
		return nil, fmt.Errorf("%s is not this machine, so the load would not reach a service that was started here",
			setup.Script.Request.URL.Hostname())
	}
	p = &process{setup: setup, endpoint: endpoint, log: log}
	if err := p.checkVacant(); err != nil {
		return nil, err
	}
	record := &store.Launch{Built: launch.Build, CPUs: launch.Limits.CPUs, MemoryBytes: launch.Limits.MemoryBytes}
	var built *target.Built
	if launch.Build != "" {
		log.say("Building %s with the probe.", launch.Build)
		built, err = target.Build(ctx, cmp.Or(launch.From, launch.Build))
		if err != nil {
			return nil, err
		}
		for _, warning := range built.Warnings {
			log.warn(store.PartialDiagnosis, "%s", strings.TrimSuffix(warning, "."))
		}
		if launch.From == "" {
			record.Folder = importedFolder(launch.Build, built.Dir)
		}
	}
	p.configure(built, launch.Args, launch.Env)
	record.Command = p.secrets().Arguments(launch.Args)
	log.run.Launch = record
	return p, nil
}

// configure sets what the next Start runs. If built is nil, args begins with the program.
func (p *process) configure(built *target.Built, args, env []string) {
	p.built, p.command = built, target.Command{Args: args}
	if built != nil {
		p.command = built.Command(args)
	}
	p.command.Env = slices.Concat(p.command.Env, env)
	p.command.Limits = p.setup.Launch.Limits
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

// secrets adds those that a trial has given to the service to the user's.
func (p *process) secrets() *redact.Secrets {
	secrets := p.setup.secrets()
	secrets.AddArguments(p.command.Args)
	secrets.AddEnvironment(p.command.Env)
	return secrets
}

func (p *process) checkVacant() error {
	for _, route := range p.endpoint.Routes() {
		// A proxy of ours may be in front of the service.
		if behind := p.setup.Proxies.Behind(route.To.String()); behind != route.To.String() {
			address, err := net.ResolveTCPAddr("tcp", behind)
			if err != nil {
				continue
			}
			route.To = netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		conn, err := route.Dial(ctx)
		cancel()
		if err == nil {
			conn.Close()
			return fmt.Errorf("something is already listening at %s, and would get the load; stop it first",
				cmp.Or(route.Socket, route.To.String()))
		}
	}
	return nil
}

func (p *process) IsManaged() bool { return true }

func (p *process) Start(ctx context.Context) (err error) {
	if p.built != nil {
		// A service that died has left its socket.
		os.Remove(p.built.Socket)
	}
	if p.starts > 0 {
		if err := p.checkVacant(); err != nil {
			return err
		}
	}
	p.running, err = target.Start(p.command)
	if err != nil {
		return err
	}
	p.starts++
	p.outputRead = 0
	p.log.run.Launch.Cores = p.running.Cores
	if p.starts == 1 {
		p.log.say("Started the service as process %d; waiting for it to answer.", p.running.PID())
	}
	if err := p.await(ctx); err != nil {
		p.running.Stop()
		err = fmt.Errorf("%w%s", err, p.lastOutput())
		p.Stop()
		return err
	}
	return nil
}

// readinessRequest is the target's own, or a harmless one if that could change anything.
func (p *process) readinessRequest() scenario.Request {
	request := p.setup.Script.Request
	method := request.EffectiveMethod()
	if p.setup.Script.Plain() && (method == http.MethodGet || method == http.MethodHead) {
		return request
	}
	origin := request.Origin()
	origin.User, origin.Path = nil, request.URL.Path
	return scenario.Request{URL: origin, Method: http.MethodOptions, HTTP2: request.HTTP2}
}

// await repeats a request until there is a response.
func (p *process) await(ctx context.Context) error {
	readiness := p.readinessRequest()
	driver := h1.Drivers(p.endpoint)
	if readiness.HTTP2 {
		driver = h2.Drivers(p.endpoint, h2.Options{})
	}
	request, err := readiness.Render()
	if err != nil {
		return err
	}
	engine, err := load.NewEngine(load.Config{
		Loops: 1, Connections: 1, NewPoller: transport.NewNative, NewDrivers: []func(load.Host) load.Driver{driver},
	})
	if err != nil {
		return err
	}
	defer engine.Close()
	var firstResponse time.Time
	hintAt := time.Now().Add(hintAfter)
	return p.running.Await(ctx, startWithin, func(ctx context.Context) bool {
		r, _ := engine.Ask(ctx, *request, p.setup.Timeout)
		if r.Errors[load.Refused]+r.Errors[load.Reset]+r.Errors[load.Local] > 0 || r.Interrupted {
			if time.Now().After(hintAt) {
				p.log.say("%s", p.describeListeners())
				hintAt = time.Now().Add(time.Minute)
			}
			return false
		}
		if firstResponse.IsZero() {
			firstResponse = time.Now()
		}
		notReady := r.Status[502]+r.Status[503]+r.Status[504]+r.Errors[load.Timeout] > 0
		return !notReady || time.Since(firstResponse) > readyWithin
	})
}

// describeListeners is a hint and no error, since a service may open its ports one by one.
func (p *process) describeListeners() string {
	var addresses []string
	for _, l := range p.listeners() {
		addresses = append(addresses, l.Address.String())
	}
	text := fmt.Sprintf("Nothing answers at %s yet; waiting for up to %s.",
		p.setup.Script.Request.URL.Host, startWithin)
	if addresses != nil {
		text += fmt.Sprintf(" The service listens at %s: change the URL, or give the service its own arguments after --.",
			strings.Join(slices.Compact(addresses), " and "))
	}
	return text
}

func (p *process) redactedOutput() string {
	return p.secrets().Text(p.setup.Script.HideSessionSecrets(p.running.Output()))
}

// lastOutput is for the terminal only, since a report may be sent to anyone.
func (p *process) lastOutput() string {
	const maxLines = 15
	output := strings.TrimSpace(p.redactedOutput())
	if output == "" {
		return ""
	}
	lines := strings.Split(strings.ReplaceAll(output, "\t", "    "), "\n")
	crash := slices.IndexFunc(lines, func(l string) bool {
		return strings.HasPrefix(l, "panic: ") || strings.HasPrefix(l, "fatal error: ")
	})
	usage := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(strings.ToLower(l), "usage") })
	from := max(len(lines)-maxLines, 0)
	// A Go crash starts with its cause, and ends with pages of stacks. A mistake in the arguments comes before the
	// usage.
	if crash >= 0 {
		from = crash
	} else if usage >= 0 {
		from = max(usage-2, 0)
	}
	return "\nIts last output:\n  " + strings.Join(lines[from:min(from+maxLines, len(lines))], "\n  ")
}

func (p *process) Death() string {
	if p.running == nil {
		return ""
	}
	return p.running.Death()
}

func (p *process) NewOutput() (text string) {
	if p.running != nil {
		text, p.outputRead = p.running.OutputSince(p.outputRead)
	}
	return text
}

// Stop also adds what the process did to the run.
func (p *process) Stop() {
	if p.running == nil {
		return
	}
	run := p.log.run
	crashed := p.log.stop == store.Crashed && run.Launch.Death == ""
	if crashed {
		run.Launch.Death = p.running.Death()
	}
	p.running.Stop()
	if crashed {
		p.log.say("The service %s.%s", run.Launch.Death, p.lastOutput())
	}
	output := append(run.Files[outputFile], p.redactedOutput()...)
	run.Files[outputFile] = output[max(len(output)-maxOutput, 0):]
	collections := p.running.Collections()
	run.Launch.GCCycles += int(collections.Cycles)
	run.Launch.GCLongestPauseMS = max(run.Launch.GCLongestPauseMS, collections.LongestPause.Seconds()*1e3)
	p.running = nil
}

func (p *process) Close() {
	p.Stop()
	p.built.Remove()
}

// listeners returns the listening sockets of the service and of all that it has started.
func (p *process) listeners() []proc.Listener {
	return slices.DeleteFunc(proc.Listeners(), func(l proc.Listener) bool { return !p.running.Owns(l.PID) })
}

// serverPID is the process that listens on the target's port, which under `go run` or a script is not the command's
// own. Of a parent and its workers, it is the last worker.
func (p *process) serverPID() (pid int) {
	for _, l := range p.listeners() {
		if l.Address.Port() == p.setup.Script.Request.Port() {
			pid = max(pid, l.PID)
		}
	}
	return pid
}

// profileSources lists where the service's profiles may be, but for the target's own port.
func (p *process) profileSources() (sources []*pprof.Client) {
	if p.built != nil {
		sources = append(sources, pprof.NewSocket(p.built.Socket))
	}
	for _, l := range p.listeners() {
		source, err := pprof.New(l.Reach().String(), pages.Access{})
		if err == nil && l.Address.Port() != p.setup.Script.Request.Port() {
			sources = append(sources, source)
		}
	}
	return sources
}

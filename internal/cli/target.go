package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpproxy"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// targetFlags say what to send, and how to connect.
type targetFlags struct {
	options          script.Options
	headers, sources []string
	body, to, proxy  string
	certificates     certificateFlags
	methods          string
	dryRun, mark     bool
}

const (
	// maxSeed is exact in any reader of JSON.
	maxSeed     = 1 << 53
	testHeader  = "Brunt-Test"
	safeMethods = "GET,HEAD"
	methodsHelp = "HTTP `methods` to take from an access log, or all"
)

func (f *targetFlags) register(flags *pflag.FlagSet, http2 *h2.Options) {
	o := &f.options
	r, d := &o.Request, &o.Request.Dialing
	o.Seed = 1 + rand.Uint64N(1e12)
	window := func(into *int) parsed[int] { return sizeBetween(into, 1, 1<<31-1, "from 1 to under 2Gi, such as 64Ki") }
	flags.StringVarP(&r.Method, "method", "X", "", "HTTP method; also -m (default GET, or POST with a body)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil,
		"a `header`, written 'Name: value', or @FILE with one a line; repeatable")
	flags.StringVar(&f.body, "body", "", "the body or message, as `text` or @FILE")
	flags.Var(parsed[*load.StatusSet]{&r.Expect, "list", load.ParseStatusSet}, "expect-status",
		"the statuses that are successes, such as 200,204 or 2xx (default 200-399)")
	flags.StringVar(&f.to, "to", "", "send a log's requests to this `URL`, or use it in place of a scenario's base")
	flags.StringVar(&f.methods, "methods", safeMethods, methodsHelp)
	flags.Var(countFlag(&o.Seed, maxSeed), "seed",
		"seed for random choices; give an earlier run's `number` to repeat them")
	flags.BoolVar(&f.dryRun, "dry-run", false,
		"play each flow and branch with no load, and show what was sent, received and saved")
	flags.BoolVar(&r.HTTP2, "http2", false, "use HTTP/2; with an http:// URL, this is h2c")
	flags.Var(countFlag(&http2.Streams, 100_000), "streams",
		"requests at once on an HTTP/2 connection (default 1, or with a rate, as needed)")
	flags.Var(window(&http2.StreamWindow), "stream-window",
		"HTTP/2 flow-control window for each response (default 4Mi)")
	flags.Var(window(&http2.ConnectionWindow), "connection-window",
		"HTTP/2 flow-control window for each connection (default 1Gi)")
	flags.BoolVar(&o.Events, "sse", false, "the URL is a stream of server-sent events, to open and hold")
	flags.StringArrayVar(&o.Protos, "proto", nil,
		"a .proto `file` or a descriptor set, in place of a gRPC server's reflection; repeatable")
	flags.StringArrayVar(&o.ProtoRoots, "proto-path", nil,
		"a `folder` with the imports of the --proto files; repeatable")
	flags.BoolVarP(&r.Insecure, "insecure", "k", false, "skip TLS certificate verification")
	f.certificates.register(flags, "", "")
	flags.Func("resolve", "connect to ADDRESS for that host and port, given as `HOST:PORT:ADDRESS`; repeatable",
		d.Resolve)
	flags.StringVar(&f.proxy, "proxy", "", "send the load through this HTTP proxy, given as a `URL`")
	flags.StringVar(&d.Socket, "unix-socket", "",
		"connect to the Unix socket at this `path` in place of the URL's host")
	flags.StringSliceVar(&f.sources, "source-address", nil, "`addresses` of this machine to connect from, in turn")
	flags.BoolVar(&d.NoKeepAlive, "no-keepalive", false, "open a connection for each request")
	flags.BoolVar(&f.mark, "mark", false,
		"send the header '"+testHeader+": 1', so that the service can tell a test from its users")
	alias(flags, "method", "m")
}

func (f *targetFlags) readOptions(command *cobra.Command) (o script.Options, err error) {
	o = f.options
	r := &o.Request
	headers := f.headers
	if f.mark {
		headers = append(slices.Clip(headers), testHeader+": 1")
	}
	r.Headers, err = scenario.ReadHeaders("-H", headers)
	if err != nil {
		return o, err
	}
	o.TemplateBody = !strings.HasPrefix(f.body, "@")
	if command.Flags().Changed("body") {
		r.Body, err = scenario.ReadBody(f.body)
		if err != nil {
			return o, err
		}
	}
	o.Methods = parseMethods(f.methods)
	if f.to != "" {
		o.To, err = parseTo(f.to)
		if err != nil {
			return o, err
		}
	}
	if f.proxy != "" {
		if err := r.Dialing.SetProxy(f.proxy); err != nil {
			return o, fmt.Errorf("--proxy: %w", err)
		}
	}
	if f.proxy != "" && (r.Dialing.Socket != "" || r.Dialing.Resolved != nil) {
		return o, errors.New("a proxy chooses where to connect, so --proxy does not go with --unix-socket or --resolve")
	}
	for _, text := range f.sources {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil {
			return o, fmt.Errorf("--source-address: %q is no IP address", text)
		}
		r.Dialing.Sources = append(r.Dialing.Sources, address.Unmap())
	}
	c, err := f.certificates.read()
	r.Dialing.Authorities, r.Dialing.Certificates, o.Authorities = c.authorities, c.own, c.authoritiesPEM
	return o, err
}

// warnOfIgnoredProxy is for a user whose other tools go through a proxy. Load goes through one only if it is named.
func warnOfIgnoredProxy(command *cobra.Command, target scenario.Request) {
	if target.URL == nil || target.Dialing.Proxy != nil || target.Dialing.Socket != "" {
		return
	}
	if proxy, _ := httpproxy.FromEnvironment().ProxyFunc()(target.Origin()); proxy != nil {
		command.PrintErrln("The environment names a proxy, which brunt does not use. To send the load through it, pass --proxy.")
	}
}

var fileName = regexp.MustCompile(`(?i)^[^?@]*\.(ya?ml|json|log|gz)$`)

// read tells a URL, a scenario and a log apart.
func (f *targetFlags) read(command *cobra.Command, target string) (*script.Script, error) {
	options, err := f.readOptions(command)
	if err != nil {
		return nil, err
	}
	_, missing := os.Stat(target)
	switch name := command.Name(); {
	case name == "replay":
		return script.FromLog(target, options)
	case missing != nil && !strings.Contains(target, "://") && fileName.MatchString(target):
		return nil, missing
	case missing != nil && f.to != "":
		return nil, errors.New("--to is for a scenario or a log, and there is no such file")
	case missing != nil:
		s, err := script.FromURL(command.Context(), target, options)
		compares := name == "ab" || name == "tune"
		if err == nil && s.Unit == script.Connections && compares {
			err = errors.New("a stream that is only held has no rate to compare; give it a message with --body, or write a scenario")
		}
		return s, err
	case options.Request.Method != "" || options.Request.Body != nil || options.Events:
		return nil, errors.New("-X, --body and --sse are for a URL; a file has its own requests")
	case !accesslog.IsLog(target):
		s, err := script.FromFile(command.Context(), target, options)
		if err != nil && input.IsPipe(target) {
			err = fmt.Errorf("%w (a pipe is read as a scenario; save an access log to a file, or give it to `brunt replay`)", err)
		}
		return s, err
	case name == "run":
		return nil, fmt.Errorf("%s is an access log: `brunt replay` sends it, and `brunt import` makes a scenario of it", target)
	}
	s, err := script.FromLog(target, options)
	if err != nil {
		return nil, err
	}
	return s, s.Summarize()
}

func parseMethods(list string) []string {
	list = strings.ToUpper(list)
	if list == "ALL" {
		return nil
	}
	return append([]string{}, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
}

package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/prometheus"

	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario"
)

// maxProcesses bounds how many are observed at once, since each may send large profiles.
const maxProcesses = 16

// observeFlags say how to see inside a service.
type observeFlags struct {
	pprof, metrics, headers, src []string
	pid                          int
	certificates                 certificateFlags
	insecure                     bool
}

func (f *observeFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.pprof, "pprof", nil,
		"the `address` of the service's net/http/pprof or probe; repeat it for each process")
	flags.StringArrayVar(&f.metrics, "metrics", nil,
		"the `URL` of the service's Prometheus page; repeat it in the order of --pprof")
	flags.Var(countFlag(&f.pid, math.MaxInt32), "pid",
		"the service's process `id`, to read its CPU, memory and descriptors (Linux)")
	flags.StringArrayVar(&f.src, "src", nil,
		"a `folder` with the service's source, to show the lines of a finding; repeatable")
	flags.StringArrayVar(&f.headers, "pprof-header", nil, "a `header` for --pprof and --metrics, as for -H; repeatable")
	f.certificates.register(flags, "pprof-", " for --pprof and --metrics")
	flags.BoolVar(&f.insecure, "pprof-insecure", false, "skip TLS verification for --pprof and --metrics")
}

func (f *observeFlags) read() (observe experiment.ObserveConfig, err error) {
	observe = experiment.ObserveConfig{PID: f.pid, Src: f.src}
	for _, dir := range f.src {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return observe, fmt.Errorf("--src: %s is not a folder", dir)
		}
	}
	switch named := max(len(f.pprof), len(f.metrics)); {
	case named > maxProcesses:
		return observe, fmt.Errorf("at most %d processes can be observed at once", maxProcesses)
	case named == 0 && (f.headers != nil || f.certificates.given()):
		return observe, errors.New("the --pprof-* flags are for an address that --pprof or --metrics names")
	}
	access, err := f.access()
	if err != nil {
		return observe, err
	}
	for _, address := range f.pprof {
		source, err := pprof.New(withColon(address), access)
		if err != nil {
			return observe, fmt.Errorf("--pprof: %w", err)
		}
		isSame := func(other *pprof.Client) bool {
			return other.Host() == source.Host() && other.Base.Path == source.Base.Path
		}
		if slices.ContainsFunc(observe.Pprof, isSame) {
			return observe, fmt.Errorf("--pprof: %s is named twice", source)
		}
		observe.Pprof = append(observe.Pprof, source)
	}
	for _, address := range f.metrics {
		page, err := prometheus.New(withColon(address), access)
		if err != nil {
			return observe, fmt.Errorf("--metrics: %w", err)
		}
		observe.Metrics = append(observe.Metrics, page)
	}
	return observe, nil
}

// withColon makes ":6060" of a port alone, which would pass for a host's name.
func withColon(address string) string {
	if host, port, ok := input.SplitAddress(address); ok && host == "" {
		return ":" + port
	}
	return address
}

func (f *observeFlags) access() (pages.Access, error) {
	access := pages.Access{
		Header:    http.Header{},
		TLS:       &tls.Config{InsecureSkipVerify: f.insecure},
		Reconnect: experiment.Reconnect,
	}
	fields, err := scenario.ReadHeaders("--pprof-header", f.headers)
	if err != nil {
		return access, err
	}
	for _, field := range fields {
		access.Header.Add(field.Name, field.Value)
	}
	c, err := f.certificates.read()
	access.TLS.RootCAs, access.TLS.Certificates = c.authorities, c.own
	return access, err
}

package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/release"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const defaultTimeout = 10 * time.Second

var assignment = regexp.MustCompile(`^\w+=[^/]*$|^[A-Z_0-9]+=`)

// capHelp is the help text of -c for commands in which it only caps the open model.
var capHelp = fmt.Sprintf("maximum number of connections (default %d)", experiment.OpenConnections)

// loadFlags are the flags of every command that sends load to a target.
type loadFlags struct {
	output    outputFlags
	setup     experiment.Setup
	target    targetFlags
	observe   observeFlags
	databases databaseFlags
	fleet     fleetFlags
	script    string
}

func (f *loadFlags) register(command *cobra.Command, connectionsHelp string) {
	flags, setup := command.Flags(), &f.setup
	setup.Timeout = defaultTimeout
	flags.VarP(countFlag(&setup.Connections, load.MaxConnections), "connections", "c", connectionsHelp)
	flags.VarP(countFlag(&setup.Threads, load.MaxLoops), "threads", "t",
		"number of event loops that send the load (default: chosen from the cores and the rate)")
	flags.Var(durationFlag(&setup.Warmup, 0), "warmup", "send load for this long before measuring")
	flags.VarP(durationFlag(&setup.Timeout, time.Millisecond), "timeout", "T",
		fmt.Sprintf("request timeout, measured from the scheduled send time (default %s)", defaultTimeout))
	flags.Var(conditionsFlag(&setup.SLO, stats.ParseSLO), "slo",
		"service-level objective that the load must meet, such as 'p99<100ms,errors<1%'")
	flags.BoolVar(&setup.AllowDegraded, "allow-degraded", false,
		"count responses with a Brunt-Degraded header (fallbacks) as successes, and not as errors")
	flags.Var(conditionsFlag(&setup.AbortOn, stats.ParseAbortConditions), "abort-on",
		"stop as soon as the last second's requests meet these conditions, such as 'errors>20%'")
	flags.BoolVar(&setup.ReportFailures, "report-failures", false,
		"also store the samples of failed responses and of the service's log, redacted, in the run and its reports")
	flags.StringVar(&setup.Launch.Build, "build", "",
		"build this main `package` with the probe, and start it with the arguments after --")
	flags.StringArrayVar(&setup.Launch.Env, "env", nil,
		"set `NAME=VALUE` in the environment of a service that brunt starts; repeatable")
	flags.Var(coresFlag(&setup.Launch.Limits.CPUs), "cpus",
		"limit a service that brunt starts to this much CPU, as a container would (Linux)")
	flags.Var(sizeFlag(&setup.Launch.Limits.MemoryBytes), "memory",
		"memory limit for a service that brunt starts, such as 512Mi or 2G; past it, the service is killed")
	f.target.register(flags, &setup.HTTP2)
	f.observe.register(flags)
	f.databases = registerDatabases(flags)
	flags.BoolVar(&setup.NoObserve, "no-observe", false, "don't look for pprof, and don't profile")
	flags.StringVar(&f.output.prometheus, "prometheus", "",
		"serve brunt's own live metrics at this `address`, such as :9464 (loopback, unless you name a host)")
	f.fleet.register(flags)
	f.output.register(flags)

	// The rest of a wrk or wrk2 command line. Percentiles are always shown.
	flags.StringVarP(&f.script, "script", "s", "", "")
	flags.BoolP("latency", "L", false, "")
	flags.BoolP("u_latency", "U", false, "")
	flags.BoolP("batch_latency", "B", false, "")
	for _, name := range []string{"script", "latency", "u_latency", "batch_latency"} {
		flags.MarkHidden(name)
	}
	flags.SortFlags = false
	command.MarkFlagsMutuallyExclusive("pprof", "no-observe")
	command.MarkFlagsMutuallyExclusive("metrics", "no-observe")
	command.MarkFlagsMutuallyExclusive("pid", "no-observe")
	command.MarkFlagsMutuallyExclusive("pid", "build")
	command.Version = release.Version()
}

// alias gives a flag a second letter.
func alias(flags *pflag.FlagSet, name, letter string) {
	flags.VarPF(flags.Lookup(name).Value, letter, letter, "").Hidden = true
}

func splitAtDash(command *cobra.Command, arguments []string) (before, after []string) {
	if dash := command.ArgsLenAtDash(); dash > 0 {
		return arguments[:dash], arguments[dash:]
	}
	return arguments, nil
}

// read checks the flags and the target, and reads the files that they name.
func (f *loadFlags) read(command *cobra.Command, arguments []string) (setup experiment.Setup, err error) {
	targets, afterDash := splitAtDash(command, arguments)
	switch {
	case len(targets) == 0:
		return setup, fmt.Errorf("name the target, as in: %s http://127.0.0.1:8080/", command.CommandPath())
	case len(targets) > 1 && f.script == "":
		return setup, fmt.Errorf("one target is needed, and there are %d arguments; put quotes around a value that has spaces, and -- before a command to start", len(targets))
	}
	return f.readTarget(command, targets[0], afterDash)
}

func (f *loadFlags) readTarget(
	command *cobra.Command, target string, afterDash []string,
) (setup experiment.Setup, err error) {
	switch {
	case f.script != "":
		return setup, errors.New("brunt does not run Lua scripts. For a script that sets wrk.method, wrk.headers or wrk.body, use -X, -H and --body. " +
			"For requests that vary or follow one another, use {{values}} in the URL or a scenario file: see docs/wrk.md")
	case f.observe.pid != 0 && len(afterDash) > 0:
		return setup, errors.New("--pid is for a service that is already running; brunt knows the process of one that it starts")
	case slices.ContainsFunc([]string{"cpus", "memory", "env"}, command.Flags().Changed) && len(afterDash) == 0 &&
		f.setup.Launch.Build == "":
		return setup, errors.New("--cpus, --memory and --env are for a service that brunt starts, with --build or -- COMMAND")
	case len(afterDash) > 0 && f.setup.Launch.Build == "" && assignment.MatchString(afterDash[0]):
		return setup, errors.New("no shell runs the command after --, so give its variables as --env NAME=VALUE")
	case slices.ContainsFunc(f.setup.Launch.Env, func(setting string) bool { return strings.Index(setting, "=") < 1 }):
		return setup, errors.New("--env is written NAME=VALUE")
	}
	setup, f.target.options.Travels = f.setup, f.fleet.workers > 0
	setup.Launch.Args = afterDash
	f.target.options.Timeout = setup.Timeout
	setup.Script, err = f.target.read(command, target)
	if err != nil {
		return setup, err
	}
	warnOfIgnoredProxy(command, setup.Script.Request)
	f.observe.insecure = f.observe.insecure || setup.Script.Request.Insecure
	setup.Observe, err = f.observe.read()
	if err != nil {
		return setup, err
	}
	setup.Observe.Databases, err = f.databases.read()
	return setup, err
}

// runExperiment gives the setups their reporter, proxies and workers. Then it is
// outputFlags.runExperiment, or with --dry-run, a dry run of the last one in its place.
func (f *loadFlags) runExperiment(
	command *cobra.Command, do func() (*store.Run, error), setups ...*experiment.Setup,
) error {
	broker, err := f.fleet.read()
	if err != nil {
		return err
	}
	equipped := func(reporter experiment.ProgressReporter, work func() error) error {
		var routes []chaos.Route
		for _, setup := range setups {
			routes = append(routes, setup.Script.Chaos.Routes...)
		}
		proxies, err := chaos.StartProxies(routes, f.target.options.Seed)
		if err != nil {
			return err
		}
		defer proxies.Close()
		var workers *fleet.Fleet
		if f.fleet.workers > 0 {
			workers, err = fleet.Reserve(command.Context(), broker, f.fleet.workers)
			if err != nil {
				return err
			}
			defer workers.Close()
		}
		for _, setup := range setups {
			setup.Reporter, setup.Proxies, setup.Fleet = reporter, proxies, workers
		}
		return work()
	}
	if f.target.dryRun {
		return dryRun(command, setups[len(setups)-1], equipped, f.output.json)
	}
	return f.output.runExperiment(command, func(reporter experiment.ProgressReporter) (run *store.Run, err error) {
		for _, setup := range setups {
			setup.Checkpoint = func(partial *store.Run) { f.output.save(store.At(f.output.dir()), partial) }
		}
		err = equipped(reporter, func() error {
			run, err = do()
			return err
		})
		return run, err
	})
}

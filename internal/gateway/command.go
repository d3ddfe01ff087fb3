package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/release"
	"github.com/brunt-dev/brunt/kit/governor"
)

const usage = `brunt-gateway is a reverse proxy that keeps a service useful in an overload.

  brunt-gateway --listen ADDR --to URL   send everything to one or more servers
  brunt-gateway --config FILE            serve what the file describes
  brunt-gateway check FILE               only validate it

SIGHUP reloads the file. SIGTERM lets requests end and then exits; a second one exits at once.

`

// The exit codes are brunt's.
const (
	badInput    = 2
	couldNotRun = 3
)

// Main runs the command, and returns its exit code. It takes over the process's signals and collector.
func Main(arguments []string, stdout, stderr io.Writer) int {
	flags := pflag.NewFlagSet("brunt-gateway", pflag.ContinueOnError)
	file := flags.StringP("config", "c", "", "the `FILE` to serve")
	listen := flags.String("listen", "",
		"with no file, the `ADDR` to serve at, such as 127.0.0.1:8080; with no host, on every interface")
	to := flags.StringArray("to", nil, "a server's `URL`: http://, https:// or h2c://; may be repeated")
	admin := flags.String("admin", "",
		"with no file, the `ADDR` of the status page and metrics; with no host, on loopback")
	probe := flags.String("probe", "", "with no file, a loopback `ADDR` for profiles, which brunt diagnose reads")
	version := flags.BoolP("version", "v", false, "print the version")
	flags.Usage = func() { fmt.Fprint(stdout, usage, flags.FlagUsages()) }
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	err := flags.Parse(arguments)
	checking := flags.Arg(0) == "check"
	if checking && flags.NArg() == 2 {
		*file = flags.Arg(1)
	}
	load := func() (*config.Config, error) { return config.Load(*file) }
	switch {
	case err == pflag.ErrHelp:
		return 0
	case err != nil:
	case *version, flags.Arg(0) == "version":
		fmt.Fprintln(stdout, "brunt-gateway", release.Version())
		return 0
	case checking && (*file == "" || flags.NArg() > 2), !checking && flags.NArg() > 0:
		err = errors.New("give --config FILE to serve, or check FILE to validate")
	case *file != "" && (*listen+*admin+*probe != "" || len(*to) > 0):
		err = errors.New("--listen, --to, --admin and --probe are for use without a file")
	case *file == "" && (*listen == "" || len(*to) == 0):
		err = errors.New("give --config FILE, or both --listen ADDR and --to URL")
	case *file == "":
		load = func() (*config.Config, error) { return configOfFlags(*listen, *admin, *probe, *to) }
	}
	if err != nil {
		fmt.Fprintf(stderr, "brunt-gateway: %v; see --help\n", err)
		return badInput
	}
	c, err := load()
	if err != nil {
		fmt.Fprintln(stderr, "brunt-gateway:", err)
		return badInput
	} else if checking {
		fmt.Fprintf(stdout, "%s is valid (listeners: %d, upstreams: %d, routes: %d)\n",
			*file, len(c.Listen), len(c.Upstreams), len(c.Routes))
		return 0
	}
	secrets := secretsOf(c)
	if err := serve(c, load, stdout, newLog(stderr, secrets)); err != nil {
		fmt.Fprintln(stderr, "brunt-gateway:", secrets.Text(err.Error()))
		return couldNotRun
	}
	return 0
}

// configOfFlags is the config for use without a file. admin and probe may be empty.
func configOfFlags(listen, admin, probe string, to []string) (*config.Config, error) {
	c, err := config.Simple(listen, admin, to)
	if err != nil || probe == "" {
		return c, err
	}
	host, port, ok := input.SplitAddress(probe)
	c.Probe = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	switch {
	case !ok || !config.IsLoopback(c.Probe):
		return nil, errors.New("--probe: write a port or a loopback address, such as 127.0.0.1:6060")
	case c.Probe == c.Admin && port != "0":
		return nil, errors.New("--probe: the probe needs an address of its own, and --admin has this one")
	}
	return c, nil
}

const ballast = 12 << 20

func serve(c *config.Config, load func() (*config.Config, error), stdout io.Writer, log *slog.Logger) error {
	reloads, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(stops, syscall.SIGTERM, os.Interrupt)
	signal.Ignore(syscall.SIGPIPE) // a reader of the log that goes away must not take us with it
	logging.Disable()              // go-redis would report every failed dial
	seldom := rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { log.Warn("traces were lost", "error", err) })
	}))
	collector := governor.Start(governor.Options{})
	defer collector.Stop()
	budget := collector.Stats().Budget
	// With a live heap as small as ours, the collector would run many times a second. These pages are never touched.
	if budget == 0 || budget >= 16*ballast {
		defer runtime.KeepAlive(make([]byte, ballast))
	}
	g, err := Start(c, Options{upstream.Deps{Log: log, Pressure: collector.Pressure, Memory: budget}, stdout})
	if err != nil {
		return err
	}
	for {
		select {
		case <-reloads:
			if err := g.Reload(load); err != nil {
				log.Error("reload failed, so the earlier config still serves", "error", err)
			} else {
				log.Info("reloaded")
			}
		case <-stops:
			log.Info("draining")
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			go func() {
				<-stops
				cancel()
			}()
			log.Info("stopped", "connections_cut", g.Drain(ctx))
			return nil
		}
	}
}

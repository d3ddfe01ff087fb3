package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/chaos"
)

func chaosCommand() *cobra.Command {
	var route chaos.Route
	var faultWindow chaos.FaultWindow
	var to string
	var written []string
	seed := 1 + rand.Uint64N(1e12)
	command := &cobra.Command{
		Use:   "chaos --listen ADDR --to ADDR",
		Short: "Run a proxy that injects faults between a service and what it depends on",
		Long: `Pass connections on from one address to another, with the faults that the flags
name. It needs no root, and touches only the traffic that is sent through it.

For a timeline of faults with their effects measured, declare the proxy in a scenario.`,
		Example: `  brunt chaos --listen 15432 --to 127.0.0.1:5432 --delay 50ms --jitter 20ms
  brunt chaos --listen 16379 --to 127.0.0.1:6379 --partition both --at 30s --for 10s
  brunt chaos --listen 18443 --to scorer.internal:443 --tls-fail 35%
  brunt chaos --listen 18080 --to 127.0.0.1:8080 --errors 10% --status 500 --seed 7`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if route.Listen == "" || to == "" {
				return errors.New("name both ends, as in: brunt chaos --listen 15432 --to 127.0.0.1:5432")
			}
			if err := route.SetTo(to); err != nil {
				return fmt.Errorf("--to: %w", err)
			}
			if err := faultWindow.Check(); err != nil {
				return err
			} else if route.HTTP && faultWindow.NeedsTLS() {
				return errors.New("TLS faults need traffic that is encrypted, and --to is http://")
			} else if written == nil && faultWindow.At+faultWindow.For > 0 {
				return errors.New("--at and --for time a fault, so name one, such as --delay 200ms")
			}
			route.HTTP, faultWindow.Settings = route.HTTP || faultWindow.NeedsHTTP(), strings.Join(written, ", ")
			proxy, err := chaos.Start(route, seed)
			if err != nil {
				return couldNotRun(err)
			}
			defer proxy.Close()
			say := logTo(command)
			if faultWindow.At == 0 { // before anyone is told where to connect
				proxy.Set(faultWindow.Fault)
			}
			say(fmt.Sprintf("Passing %s on to %s; --seed %d repeats the choices.", proxy.Address(), route.To, seed))
			injectFault(command.Context(), proxy, faultWindow, say)
			<-command.Context().Done()
			c := proxy.Counts()
			say(fmt.Sprintf("Connections: %d. Calls: %d. Times that the fault acted: %d. Not passed on, for a limit or a failed connect: %d.", c.Connections, c.Calls, c.Struck, c.Refused+c.Unreachable))
			return nil
		},
	}
	set := command.Flags()
	set.Func("listen", "the `address` to listen at; a port alone is on loopback", route.SetListen)
	set.StringVar(&to, "to", "", "the `address` to pass connections on to")
	for _, setting := range chaos.Settings {
		name := strings.ReplaceAll(setting.Name, "_", "-")
		take := func(text string) error {
			written = append(written, setting.Name+" "+text)
			return setting.Set(&faultWindow.Fault, text)
		}
		if setting.Unit == chaos.YesOrNo {
			set.BoolFunc(name, setting.About, take)
		} else {
			set.Var(parsed[bool]{
				new(bool), string(setting.Unit), func(text string) (bool, error) { return false, take(text) },
			}, name, setting.About)
		}
	}
	set.Var(durationFlag(&faultWindow.At, 0), "at", "begin the fault after this long (default: at once)")
	set.Var(durationFlag(&faultWindow.For, time.Millisecond), "for",
		"end the fault after this long, and go on as a plain proxy (default: never)")
	set.Var(countFlag(&seed, maxSeed), "seed", "seed for random choices; give the same `number` to repeat them")
	set.SortFlags = false
	return command
}

func injectFault(ctx context.Context, proxy *chaos.Proxy, faultWindow chaos.FaultWindow, say func(string)) {
	wait := func(d time.Duration) bool {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	if faultWindow.Settings == "" || !wait(faultWindow.At) {
		return
	} else if faultWindow.At > 0 {
		proxy.Set(faultWindow.Fault)
	}
	say("The fault is on: " + faultWindow.Settings + ".")
	if faultWindow.For > 0 && wait(faultWindow.For) {
		proxy.Set(chaos.Fault{})
		say("The fault is over.")
	}
}

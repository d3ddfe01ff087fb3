package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/fleet"
)

// brokerFlags say how to reach NATS.
type brokerFlags struct {
	url, credentials string
	certificates     certificateFlags
}

func (f *brokerFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "nats", "",
		"the `URL` of the NATS server that workers use (default $BRUNT_NATS, which keeps a password out of ps)")
	flags.StringVar(&f.credentials, "nats-creds", "", "a NATS credentials `file`")
	f.certificates.register(flags, "nats-", " for NATS")
}

func (f *brokerFlags) read() (fleet.Broker, error) {
	broker := fleet.Broker{URL: cmp.Or(f.url, os.Getenv("BRUNT_NATS")), Credentials: f.credentials}
	if broker.URL == "" {
		return broker, errors.New("name the NATS server, as in --nats nats://127.0.0.1:4222")
	}
	c, err := f.certificates.read()
	if c.authorities != nil || c.own != nil {
		broker.TLS = &tls.Config{RootCAs: c.authorities, Certificates: c.own}
	}
	return broker, err
}

// fleetFlags are a coordinator's.
type fleetFlags struct {
	brokerFlags
	workers int
}

func (f *fleetFlags) register(flags *pflag.FlagSet) {
	flags.Var(countFlag(&f.workers, fleet.MaxWorkers), "workers",
		"send the load from this many workers, and none from here; rates and counts are for all together")
	f.brokerFlags.register(flags)
}

func (f *fleetFlags) read() (fleet.Broker, error) {
	if f.workers > 0 {
		return f.brokerFlags.read()
	} else if f.url+f.credentials != "" || f.certificates.given() {
		return fleet.Broker{}, errors.New("say how many workers to use, as in --workers 3")
	}
	return fleet.Broker{}, nil
}

package experiment

import (
	"os"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// secrets returns a new set of those that the user gave to the load and to the service.
func (s *Setup) secrets() *redact.Secrets {
	secrets := s.Script.Request.KnownSecrets()
	secrets.AddArguments(s.Launch.Args)
	secrets.AddEnvironment(slices.Concat(os.Environ(), s.Launch.Compared))
	for _, setting := range s.Launch.Env {
		if !slices.Contains(s.Launch.Compared, setting) {
			name, value, _ := strings.Cut(setting, "=")
			secrets.Add(redact.InVariable(name, value)...)
		}
	}
	s.Observe.addSecrets(secrets)
	return secrets
}

// hideEchoes hides the service's own secrets in its responses. The script has hidden only those that it sent.
func (s *session) hideEchoes(exchanges []script.Exchange) {
	secrets := s.secrets()
	for i := range exchanges {
		e := &exchanges[i]
		e.Received, e.Location = secrets.Exchange(e.Received), secrets.Exchange(e.Location)
		for name, value := range e.Saved {
			e.Saved[name] = secrets.Exchange(value)
		}
	}
}

// addSecrets adds the credentials of the service's debug pages and databases.
func (c ObserveConfig) addSecrets(secrets *redact.Secrets) {
	for _, client := range c.Pprof {
		client.AddSecrets(secrets)
	}
	for _, source := range c.Databases {
		source.AddSecrets(secrets)
	}
}

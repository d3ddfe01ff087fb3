package experiment

import (
	"os"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// secrets returns a new set of those that the user gave to the load and to the service.
func (s Setup) secrets() *redact.Secrets {
	secrets := s.Script.Request.KnownSecrets()
	secrets.AddArguments(s.Launch.Args)
	secrets.AddEnvironment(slices.Concat(os.Environ(), s.Launch.Compared))
	for _, setting := range s.Launch.Env {
		if !slices.Contains(s.Launch.Compared, setting) {
			name, value, _ := strings.Cut(setting, "=")
			secrets.Add(redact.InVariable(name, value)...)
		}
	}
	s.Sight.addSecrets(secrets)
	return secrets
}

// secrets adds those that a trial has given to the service.
func (s *session) secrets() *redact.Secrets {
	secrets := s.Setup.secrets()
	if l := s.launched; l != nil {
		secrets.AddArguments(l.command.Args)
		secrets.AddEnvironment(l.command.Env)
	}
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
func (s Sight) addSecrets(secrets *redact.Secrets) {
	for _, client := range s.Pprof {
		client.AddSecrets(secrets)
	}
	for _, source := range s.Databases {
		source.AddSecrets(secrets)
	}
}

// scrub hides the secrets that have come back into the run by way of the service or its source.
func (e *examination) scrub(secrets *redact.Secrets) {
	secrets.Scrub(e.run)
	for name, data := range e.run.Files {
		e.run.Files[name] = secrets.File(data)
	}
}

package gateway

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/redact"
)

// secretsOf returns the secrets that the gateway starts with.
func secretsOf(c *config.Config) *redact.Secrets {
	secrets := new(redact.Secrets)
	secrets.AddEnvironment(os.Environ())
	secrets.Add(c.Redis.Secret)
	secrets.Add(redact.InVariable("url", c.Redis.URL)...)
	return secrets
}

// newLog returns the gateway's own log. It hides the secrets in errors and panics, whose text comes from libraries and
// from other servers, and may repeat a URL or a header.
func newLog(to io.Writer, secrets *redact.Secrets) *slog.Logger {
	hideSecrets := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "error" || a.Key == "panic" {
			return slog.String(a.Key, secrets.Text(fmt.Sprint(a.Value.Any())))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(to, &slog.HandlerOptions{ReplaceAttr: hideSecrets}))
}

//go:build ignore

// This file joins the probe in a service that uses kit/probe itself.

package probe

import (
	"net/http"

	kit "github.com/brunt-dev/brunt/kit/probe"
)

func init() {
	servicePages = func(token string) http.Handler { return kit.Handler(kit.Options{Token: token}) }
}

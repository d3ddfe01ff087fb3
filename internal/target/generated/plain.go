//go:build ignore

// This file joins the probe in a service that is built without hooks.

package probe

import "net/http"

func withHooks(pages http.Handler) http.Handler { return pages }

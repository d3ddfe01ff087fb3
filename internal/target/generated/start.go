//go:build ignore

// This file joins the probe in every service.

package probe

import (
	"net/http"
	"os"
)

// servicePages is set if the service uses kit/probe itself, in any version. Only that copy knows the service's
// pools, guards and knobs, so it answers what it can.
var servicePages func(token string) http.Handler

// StartFromEnvironment starts the probe if brunt asked for one. It clears the variable, so that a service
// that runs itself again doesn't fight over the socket.
func StartFromEnvironment() {
	address := os.Getenv("BRUNT_PROBE")
	if address == "" {
		return
	}
	os.Unsetenv("BRUNT_PROBE")
	_, err := start(address, Options{}, func(own *pages) http.Handler {
		if servicePages == nil {
			return withHooks(own)
		}
		return withHooks(delegate(own))
	})
	if err != nil {
		os.Stderr.WriteString(err.Error() + "\n")
	}
}

// delegate hands requests to the service's copy of the probe, but for those about knobs that it lacks.
func delegate(own *pages) http.Handler {
	const token = "private" // the handler is reachable only from here
	service := servicePages(token)
	builtIn := runtimeKnobs()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isKnob := knobName(r)
		if isKnob && builtIn[name] == nil && knobs.all()[name] != nil {
			own.ServeHTTP(w, r)
			return
		}
		if own.private {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		service.ServeHTTP(w, r)
	})
}

package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/scenario"
)

func TestAProxyInTheEnvironmentIsNotIgnoredInSilence(t *testing.T) {
	t.Setenv("http_proxy", "http://127.0.0.1:3128")
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:3128")
	t.Setenv("NO_PROXY", "direct.test")
	t.Setenv("no_proxy", "direct.test")
	for target, warns := range map[string]bool{"http://app.test/": true, "http://direct.test/": false, "http://127.0.0.1:8080/": false} {
		var said strings.Builder
		command := new(cobra.Command)
		command.SetErr(&said)
		u, _ := scenario.ParseURL(target)
		warnOfIgnoredProxy(command, scenario.Request{URL: u})
		if strings.Contains(said.String(), "--proxy") != warns {
			t.Errorf("%s: %q", target, said.String())
		}
	}
}

func TestTheRecorderListensOnlyOnLoopback(t *testing.T) {
	for address, listens := range map[string]bool{"0": true, ":0": true, "127.0.0.1:0": true, "0.0.0.0:0": false, "[::]:0": false} {
		listener, err := listenOnLoopback(address)
		if err == nil {
			defer listener.Close()
		}
		if (err == nil) != listens || listens && !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

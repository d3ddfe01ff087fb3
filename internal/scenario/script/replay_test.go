package script

import (
	"net/url"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

func TestAReplayedRequestHasOneUserAgent(t *testing.T) {
	agent := func(name string) []http1.Field {
		if name == "" {
			return nil
		}
		return []http1.Field{{Name: "User-Agent", Value: name}}
	}
	for _, c := range []struct{ typed, logged, want string }{{"", "", "brunt"}, {"", "curl", "curl"}, {"", "brunt", "brunt"}, {"mine", "curl", "mine"}} {
		s, err := FromLog("access.log", Options{
			To: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}, Request: scenario.Request{Headers: agent(c.typed)},
		})
		if err != nil {
			t.Fatal(err)
		}
		sent := string(s.Replay.render(accesslog.Entry{Method: "GET", Target: "/", Headers: agent(c.logged)}).Wire)
		if strings.Count(sent, "User-Agent") != 1 || !strings.Contains(sent, "User-Agent: "+c.want+"\r\n") {
			t.Errorf("%+v: %q", c, sent)
		}
	}
}

package proxy

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

func TestReloadsLeaveNoUnusedServers(t *testing.T) {
	p := new(Proxy)
	for i := range 10 {
		p.h2.use(p, config.Limits{MaxHeader: 1000 + i})
	}
	defer p.h2.door.Close()
	if n := len(p.h2.servers); n != 1 {
		t.Errorf("%d servers", n)
	}
}

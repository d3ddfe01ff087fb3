package experiment

import (
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestWhyAFaultTouchedNothing(t *testing.T) {
	for fault, want := range map[chaos.Fault]string{{}: "its strength is zero", {Delay: time.Second}: "too little traffic", {Resets: 0.01}: "too little traffic"} {
		d := &faultRun{session: &session{log: newLog("run", store.Target{}, nil)}}
		faultWindow := chaos.FaultWindow{Fault: fault, Proxy: "db", Varied: chaos.Settings[0]}
		d.warnOfProxy(store.Traffic{Name: "db", Counts: chaos.Counts{Calls: 1000}}, chaos.Phase{
			To: time.Minute, Windows: []chaos.FaultWindow{faultWindow},
		})
		if got := strings.Join(d.session.log.run.Warnings, "; "); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

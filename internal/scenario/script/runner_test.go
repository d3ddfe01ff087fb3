package script

import (
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
)

func TestALateFlowIsTimedFromWhenItWasDue(t *testing.T) {
	for _, steps := range []string{"{get: /a}", "{parallel: [{get: /a}, {get: /b}]}"} {
		s, err := compile(t.Context(), "late.yaml", []byte("base: http://127.0.0.1:1\nsteps: ["+steps+"]"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		flow := s.NewFlow(0)
		step := flow.Next(nil)
		began := flow.(*runner).began
		reply := load.Completion{Due: began - time.Second, Done: began + time.Millisecond, Status: 200}
		for _, branch := range step.Fork {
			branch.Next(nil)
			branch.Next(&reply)
		}
		if end := flow.Next(&reply).End; end.Failed || end.Took != reply.Done-reply.Due {
			t.Errorf("%s ended as %+v; want it to take %s", steps, end, reply.Done-reply.Due)
		}
	}
}

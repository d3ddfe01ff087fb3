package script

import (
	"strings"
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

func TestLongNumbersCompareAsNumbers(t *testing.T) {
	for _, condition := range []string{
		"10.300000000000004 > 5", "5 < 1700000000000000", "-0.30000000000000004 < -0.1", "1.0 == 1",
		"9007199254740993 != 9007199254740992", "9007199254740993 > 9007199254740992",
	} {
		if words := strings.Fields(condition); !holds(words[0], words[1], words[2]) {
			t.Errorf("%s does not hold", condition)
		}
	}
}

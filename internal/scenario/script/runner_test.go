package script

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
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
		response := load.Completion{Due: began - time.Second, Done: began + time.Millisecond, Status: 200}
		for _, branch := range step.Fork {
			branch.Next(nil)
			branch.Next(&response)
		}
		if end := flow.Next(&response).End; end.Failed || end.Took != response.Done-response.Due {
			t.Errorf("%s ended as %+v; want it to take %s", steps, end, response.Done-response.Due)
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

func TestQueryJoinsTheOneThatTheURLHas(t *testing.T) {
	t.Setenv("SEARCH", "http://127.0.0.1:1/a?x=1")
	for _, c := range []struct{ address, link, want string }{
		{"/a", "", "/a?q=2"},
		{"/a?x=1", "", "/a?x=1&q=2"},
		{"/a#why?", "", "/a?q=2"},
		{"{{env.SEARCH}}", "", "/a?x=1&q=2"},
		{"{{link}}", "/a", "/a?q=2"},
		{"{{link}}", "/a?x=1", "/a?x=1&q=2"},
		{"{{link}}", "http://127.0.0.1:1/a?x=1#top", "/a?x=1&q=2"},
	} {
		s, err := compile(t.Context(), "a.yaml", []byte(base+"steps: [{get: /, save: {link: next}}, {get: '"+c.address+"', query: {q: 2}}]"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		var b buffers
		scope := &template.Scope{Vars: slices.Repeat([]template.Value{{Text: c.link, Set: true}}, 8)}
		if err := s.requests[1].render(&b, scope, nil); err != nil || string(b.target) != c.want {
			t.Errorf("%+v: got %s, %v", c, b.target, err)
		}
	}
}

func TestSharingASessionAndCheckingARedirectAllocateNothing(t *testing.T) {
	text := base + "cookies: false\nmax_users: 1\nsetup: [{post: /login}]\nsteps: [{get: /a}]"
	s, err := compile(t.Context(), "a.yaml", []byte(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	redirect := load.Completion{Status: 302, Response: &http1.Capture{Header: []byte("Location: http://a.test/b?c\n")}}
	owner, guest := s.NewFlow(0), s.NewFlow(1)
	owner.Next(nil)
	owner.Next(&redirect)
	owner.Next(&redirect)
	allocations := testing.AllocsPerRun(100, func() {
		owner.Next(nil)
		guest.Next(nil)
		guest.Next(&redirect)
		owner.Next(&redirect)
	})
	if allocations > 0 || s.SharedFlows() != 101 || redirect.Cause != load.NoError {
		t.Errorf("%v allocations in each of %d shared flows: %s", allocations, s.SharedFlows(), redirect.Detail)
	}
}

func TestAFlowGivesUpIfNobodyLogsIn(t *testing.T) {
	s, err := compile(t.Context(), "a.yaml", []byte(base+"max_users: 1\nsetup: [{post: /login}]\nsteps: [{get: /a}]"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.users.timeout = time.Second
	s.NewFlow(0).Next(nil)
	waiting := s.NewFlow(0)
	if step := waiting.Next(nil); step.Pause == 0 {
		t.Fatalf("it did not wait: %+v", step)
	}
	step := waiting.Next(&load.Completion{Done: waiting.(*runner).began + time.Second})
	if step.Request == nil || step.Request.Invalid != errNobodyLoggedIn.Error() {
		t.Errorf("it did not give up: %+v", step)
	}
}

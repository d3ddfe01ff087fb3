package experiment

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// warningsFor lists the reasons not to take a result at face value.
func warningsFor(r *load.Result, sent *script.Script, slo stats.SLO) (warnings []string) {
	expected := sent.Request.Expect
	add := func(format string, arguments ...any) { warnings = append(warnings, fmt.Sprintf(format, arguments...)) }
	share := func(n uint64) string { return stats.FormatShare(float64(n) / float64(r.Sent)) }

	// A redirect to a login page fails a check.
	redirects := r.Status[301] + r.Status[302] + r.Status[303] + r.Status[307] + r.Status[308]
	explained := r.Errors[load.Check] + setupRequests(r, sent)
	if redirects > explained && expected == nil && !sent.FollowsRedirects() {
		add("%s of responses were redirects, which count as successes and are not followed. If they lead to a login page, this measured the redirect: "+
			"send credentials with -H @file, and pin the status with --expect-status 200", share(redirects-explained))
	}
	if n := r.Status[401] +
		r.Status[403]; n > 0 && r.Errors[load.BadStatus] > 0 && !expected.Has(401) && !expected.Has(403) {
		add("%s of requests were refused with 401 or 403. Send credentials with -H @file, and check that they last the whole run", share(n))
	}
	if n := r.Status[429]; n > 0 {
		add("%s", rateLimitWarning(share(n)))
	}
	if r.Errors[load.Degraded] > 0 {
		add("%s", degradedWarning(r))
	}
	if r.Resent*100 > r.Sent {
		add("%s of requests were sent a second time, because the server closed a kept connection without notice. If its handlers crash, that hides errors: check its log", share(r.Resent))
	}
	if counted, predicted, holds := r.Little(); !holds && r.Lost() == "" {
		add("these results break Little's law, so don't rely on them: %.3g requests were outstanding on average, but rate × mean latency is %.3g", counted, predicted)
	}
	ranInFull := r.OK > 0 && !r.CutShort && !r.Interrupted
	if need := slo.Samples(); len(slo) > 0 && r.Scheduled < need && ranInFull {
		add("the verdict on this SLO rests on only %d requests, and needs at least %d to be reliable. Run for longer",
			r.Scheduled, need)
	}
	return warnings
}

// setupRequests is at least as many as succeeded in a scenario's setup. A login's own response is often a redirect.
func setupRequests(r *load.Result, sent *script.Script) (n uint64) {
	for i, group := range sent.Groups {
		if group.Flow == script.SetupName {
			n += r.Group(i).OK
		}
	}
	return n
}

func rateLimitWarning(share string) string {
	return share + " of requests got 429: that is a rate limit, not the service's capacity. Lift the limit for this client to measure the service"
}

func degradedWarning(r *load.Result) string {
	share := stats.FormatShare(float64(r.Errors[load.Degraded]) / float64(r.Sent))
	return share + " of requests got a fallback with a Brunt-Degraded header, and not the service's own response. " +
		"They count as errors, unless you pass --allow-degraded"
}

// watchForSteal returns a function that warns if the hypervisor has since taken much of this machine's CPU.
func watchForSteal(log *Log) func() {
	workedBefore, stolenBefore := proc.MachineTime()
	return func() {
		worked, stolen := proc.MachineTime()
		if stolen-stolenBefore > max((worked-workedBefore)/10, 1) {
			log.warn(store.Doubt, "the hypervisor took over a tenth of this machine's CPU time for others, so the results are low and unsteady")
		}
	}
}

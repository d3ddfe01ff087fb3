package experiment

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// dryRun plays one flow for each set of options. Its result is the first that had a failure, or the last.
func (s *session) dryRun(
	ctx context.Context, allPlayOptions []script.PlayOptions,
) (exchanges []script.Exchange, result *load.Result) {
	for _, playOptions := range allPlayOptions {
		r, more := s.play(ctx, "first requests", load.Plan{Users: 1, Count: 1}, playOptions, nil)
		exchanges = append(exchanges, more...)
		if result == nil || result.NotOK() == 0 {
			result = r
		}
	}
	s.hideEchoes(exchanges)
	return exchanges, result
}

// DryRun plays each flow and each branch, without pauses. It returns an error only if nothing could be sent, or if a
// database that the setup names can't be read.
func DryRun(ctx context.Context, setup Setup) ([]script.Exchange, error) {
	if !setup.NoObserve {
		_, err := setup.Observe.connectDatabases(ctx)
		setup.Observe.closeDatabases()
		if err != nil {
			return nil, err
		}
	}
	setup.NoObserve = true
	s, err := openSession(ctx, "run", setup, 1)
	if err != nil {
		return nil, err
	}
	defer s.finish(ctx)
	exchanges, _ := s.dryRun(ctx, setup.Script.DryRuns())
	return exchanges, nil
}

// excerpt puts the start of a text on one line.
func excerpt(text string, maxRunes int) string {
	return shortened(strings.Join(strings.Fields(text), " "), maxRunes)
}

// describeResponse puts a response in a line, and if told to, the start of its body in another.
func describeResponse(e script.Exchange, withBody bool) string {
	const width = 72
	text := e.Outcome()
	if e.Location != "" {
		// The outcome may end in a failure's explanation.
		response, failure, hasFailure := strings.Cut(text, "; ")
		text = response + ", to " + excerpt(e.Location, width)
		if hasFailure {
			text += "; " + failure
		}
	}
	if withBody && e.Received != "" && e.Received != script.Binary {
		text += "\n  " + excerpt(e.Received, width)
	}
	return text
}

// loginsWithin is how long a scenario's users get to log in before anything is measured.
const loginsWithin = 20 * time.Second

// preflight shows the responses to one run of each flow, lets the scenario's users log in, and then measures the
// unloaded target. It returns false if there is no sense in going on.
func (s *session) preflight(ctx context.Context, loginTime time.Duration) bool {
	exchanges, result := s.dryRun(ctx, s.setup.Script.DryRunOptions())
	failed := s.showExchanges(exchanges)
	// An optional step may fail without failing its flow.
	worked := len(exchanges) > 0 && (failed.Error == "" || result.Flows.Failed == 0 && result.OK > 0)
	if why := whyNotToLoad(failed, len(exchanges)); !worked && why != "" {
		s.reject(ctx, result, why)
		return false
	}
	s.logIn(ctx, loginTime)
	pages.Pause(ctx, min(s.probePause(), time.Second))
	result = s.load(ctx, "unloaded", load.Plan{Users: 1, Count: 30, Duration: time.Second, Pause: s.probePause()}, nil)
	if result.OK == 0 || s.stopped(ctx) {
		s.reject(ctx, result, "not one request succeeded, even one at a time")
		return false
	}
	s.unloaded = result
	if failed.Error == "" && result.NotOK() == 0 {
		s.failures.learn(s.service.NewOutput())
	}
	return true
}

// showExchanges returns the first that failed, or the zero value.
func (s *session) showExchanges(exchanges []script.Exchange) (failed script.Exchange) {
	const maxShown = 20
	for i, e := range exchanges {
		if s.setup.Script.File == "" {
			e.Step = targetOf(s.setup.Script).String()
		}
		if e.Error != "" && failed.Error == "" {
			failed = e
		} else if i >= maxShown {
			continue
		}
		s.log.say("%s → %s", e.Step, describeResponse(e, len(exchanges) == 1 || e.Error != ""))
	}
	return failed
}

// whyNotToLoad is empty for a failure that may be only an occasional one.
func whyNotToLoad(failed script.Exchange, exchanges int) string {
	which := "the first request"
	if exchanges > 1 {
		which = failed.Step
	}
	switch {
	case failed.Status == http.StatusUnauthorized || failed.Status == http.StatusForbidden:
		return fmt.Sprintf("%s got %d, so it would have measured only the refusal", which, failed.Status)
	case failed.Status == http.StatusNotFound:
		return which + " got 404. Check the path, or pass --expect-status 404 if that is the response to measure"
	case failed.Error == load.BadStatus.String() || failed.Error == load.Degraded.String():
		return ""
	case failed.Error == load.Check.String():
		return which + " failed: " + failed.Detail
	}
	return which + " failed"
}

func (s *session) reject(ctx context.Context, result *load.Result, why string) {
	s.record(result)
	if !s.stopped(ctx) {
		s.showLogOfFailure()
		s.log.halt(store.Rejected, "no load was sent: %s", why)
	}
}

// logIn has the scenario's users take their setup, a few at a time and under the ceiling.
func (s *session) logIn(ctx context.Context, within time.Duration) {
	const atOnce = 4
	if s.setup.Script.Setups() == 0 {
		return
	}
	users := min(atOnce, s.setup.Connections)
	pause := time.Duration(float64(users) * float64(time.Second) / s.maxRate)
	s.awaitLogins(ctx, "logging in", load.Plan{Users: users, Duration: 2 * load.Tick, Pause: pause}, within)
}

// awaitLogins repeats plan until few of its flows begin with a login, and returns the last result. Logins that happen
// once would otherwise count against the first steps.
func (s *session) awaitLogins(ctx context.Context, title string, plan load.Plan, within time.Duration) *load.Result {
	const flowsPerLogin = 20
	scenario := s.setup.Script
	for until := time.Now().Add(within); ; {
		setups := scenario.Setups()
		r := s.load(ctx, title, plan, nil)
		logins := scenario.Setups() - setups
		if logins*flowsPerLogin <= r.Flows.OK || r.OK == 0 || time.Now().After(until) || s.stopped(ctx) {
			return r
		}
	}
}

// probePause keeps requests that go one at a time gentle, and under the ceiling.
func (s *session) probePause() time.Duration {
	return max(10*time.Millisecond, time.Duration(float64(time.Second)/s.maxRate))
}

// settleSLO derives one if none was given, and announces it.
func (s *session) settleSLO() {
	origin := ""
	if s.objective().String() == "" {
		unloaded := &s.unloaded.OKLatency
		s.setup.SLO = deriveSLO(unloaded)
		origin = fmt.Sprintf(", derived from the unloaded median of %s; set your own with --slo",
			stats.FormatDuration(unloaded.Quantile(0.5)))
	}
	s.setup.SLO = withErrorBound(s.setup.SLO)
	s.log.say("SLO: %s%s.", s.objective(), origin)
}

// deriveSLO allows five times the unloaded latency, rounded up to 1, 2 or 5 of some power of ten. Below 50 ms a p99
// says more about schedulers than about capacity.
func deriveSLO(unloaded *stats.Histogram) stats.SLO {
	limit := float64(max(5*unloaded.Quantile(0.5), 2*unloaded.Quantile(0.9), 50*time.Millisecond))
	power := math.Pow10(int(math.Log10(limit)))
	for _, multiple := range []float64{1, 2, 5, 10} {
		if limit <= multiple*power {
			limit = multiple * power
			break
		}
	}
	return stats.SLO{{Metric: stats.Percentile, Quantile: 0.99, Limit: limit}}
}

// timeToSend is how long so many requests take at a rate of flows, up to longest.
func (s *session) timeToSend(requests uint64, rate float64, longest time.Duration) time.Duration {
	seconds := float64(requests) / rate / s.unloaded.RequestsPerFlow()
	return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
}

// recoverWithin is how long a target may answer nothing before it is given up on.
const recoverWithin = 30 * time.Second

// recover waits until the target answers about as quickly as it did unloaded, so that one step's backlog is not charged
// to the next. It keeps the connections that a rate needs. A target that stays down stops the session, and recover then
// reports whether that was by refusing our credentials.
func (s *session) recover(ctx context.Context, rate float64, within time.Duration) (refused bool) {
	const inARow, minKept = 3, 128
	// A service may be slower for good, with the data that the load gave it.
	settleWithin := min(5*time.Second, within/2)
	// A failed step's thousands of idle connections would burden the target's garbage collector.
	s.generator.Trim(max(minKept, int(2*rate*s.unloaded.RequestsPerFlow()*s.unloaded.OKLatency.Mean().Seconds())))
	quick := 2*s.unloaded.OKLatency.Quantile(0.9) + 5*time.Millisecond
	// A scenario's flows differ, and the few that were measured unloaded may have missed its slowest.
	if !s.setup.Script.Plain() {
		quick = max(quick, 2*s.unloaded.OKLatency.Max(), s.setup.SLO.LatencyBound()/2)
	}
	for began, good := time.Now(), 0; good < inARow && !s.stopped(ctx); {
		pages.Pause(ctx, max(s.probePause(), 30*time.Millisecond))
		probe := s.load(ctx, "recovering", load.Plan{Users: 1, Count: 1, Duration: s.setup.Timeout}, nil)
		waited := time.Since(began)
		refused = probe.OK == 0 && probe.Status[http.StatusUnauthorized]+probe.Status[http.StatusForbidden] > 0
		switch {
		case refused:
			s.giveUp(probe, "The credentials may have expired")
		case probe.OK == 0 && waited > within:
			s.giveUp(probe, "It may have crashed: see its log")
		case probe.OK > 0 && waited > settleWithin:
			return false
		case probe.OK > 0 && probe.OKLatency.Mean() <= quick:
			good++
		default:
			good = 0
		}
	}
	return refused
}

func (s *session) giveUp(probe *load.Result, advice string) {
	s.log.halt(store.Unresponsive, "the search ended early, because even single requests now fail (%s). %s",
		commonestError(probe), advice)
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// headline is a run's answer in a sentence or two.
func headline(run *store.Run) string {
	text := resultHeadline(run)
	switch run.Stopped {
	case store.Unfinished:
		if run.AB != nil {
			return "Unfinished: brunt is still running, or was killed. " + abHeadline(run)
		}
		p := runPercentile(run)
		return fmt.Sprintf("Unfinished: brunt is still running, or was killed. "+
			"Its last load had %s successes in %s by then, with a %s of %s.",
			count(run.Requests.OK), span(run.Seconds), p.name(), ms(p.of(run.Latency)))
	case store.Interrupted:
		return "Interrupted. " + text
	case store.Crashed:
		launch := cmp.Or(run.Launch, new(store.Launch))
		return fmt.Sprintf("Under load, the service %s. %s", cmp.Or(launch.Death, "ended"), text)
	case store.Aborted:
		return "Aborted. " + text
	case store.LostWorker:
		return "Inconclusive: a worker was lost, so this is only what had been reported. " + text
	}
	isOneTest := run.Command != "find" && run.Experiment() == nil
	if isOneTest && run.WorkerSaturated() && run.LimitedBy == load.ByGenerator {
		return "Inconclusive: a worker could not keep up. " + text
	}
	return text
}

// resultHeadline says what the run found, however it ended.
func resultHeadline(run *store.Run) string {
	hadFaults := slices.ContainsFunc(run.Phases, func(p store.Phase) bool { return p.Name == chaos.During })
	switch {
	case !run.Loaded() && run.Plan != nil:
		return planHeadline(run)
	case !run.Loaded():
		return diagnosisHeadline(run)
	case run.AB != nil:
		return abHeadline(run)
	case run.Tune != nil && run.Capacity == nil:
		return tuneHeadline(run)
	case run.Tune != nil:
		return capacityHeadline(run) + " " + tuneHeadline(run)
	case run.Capacity != nil:
		return capacityHeadline(run)
	case len(run.BreakingPoints) > 0:
		return breakingHeadline(run)
	case run.BreakingPoints != nil && run.Stopped == "":
		return "No fault was tried, since the rate did not hold without one." + sloSentence(run)
	case hadFaults && len(run.Phases) > 1 && run.Requests.OK > 0:
		return faultHeadline(run) + sloSentence(run)
	case run.Requests.Scheduled == 0:
		return "No request was started in the measured part of the run."
	case run.Requests.OK == 0:
		return "Not one request succeeded."
	}
	return loadHeadline(run) + sloSentence(run)
}

func loadHeadline(run *store.Run) string {
	p := runPercentile(run)
	if s := run.Streams; s != nil && run.Unit == "connections" {
		return fmt.Sprintf("Connections: %s opened, %s closed by the server, %s dropped; %s to open one is %s.",
			count(s.Opened), count(s.ClosedByPeer), count(s.Dropped), p.name(), ms(p.of(run.Latency)))
	}
	requests := stats.FormatNumber(run.Rate.OK)
	text := fmt.Sprintf("%s ok req/s for %s; %s.", requests, span(run.Seconds), p.describe(run.Latency))
	if run.Rate.Flows != nil {
		text = fmt.Sprintf("%s ok flows/s (%s req/s) for %s; a request's %s.",
			stats.FormatNumber(*run.Rate.Flows), requests, span(run.Seconds), p.describe(run.Latency))
	}
	return text + failuresSentence(run)
}

func diagnosisHeadline(run *store.Run) string {
	var sentences []string
	for _, alert := range run.Alerts {
		sentences = append(sentences, alertSentence(run, alert))
	}
	switch n := len(run.Findings); {
	case n > 1:
		sentences = append(sentences, fmt.Sprintf("%d findings for %s.", n, run.Target.Observed))
	case n == 1:
		sentences = append(sentences, fmt.Sprintf("One finding for %s.", run.Target.Observed))
	default:
		sentences = append(sentences,
			fmt.Sprintf("No finding for %s: no cause that could be checked dominates.", run.Target.Observed))
	}
	return strings.Join(sentences, " ")
}

func failedShare(run *store.Run) (share float64, notable bool) {
	r := run.Requests
	share = float64(r.Failed+r.Unsent) / float64(r.Scheduled)
	return share, share >= 0.01
}

// failuresSentence keeps quick errors from passing for a quick service.
func failuresSentence(run *store.Run) string {
	if share, notable := failedShare(run); notable {
		return fmt.Sprintf(" %s of requests failed.", stats.FormatShare(share))
	}
	return ""
}

func sloSentence(run *store.Run) string {
	if run.SLO == nil {
		return ""
	}
	objective, unreadable := stats.ParseSLO(run.SLO.Objective)
	switch _, failures := failedShare(run); {
	case run.LimitedBy == load.ByGenerator:
		return " The SLO can't be judged, because brunt itself was the limit."
	case run.SLO.Met && failures && unreadable == nil && !objective.BoundsErrors():
		return fmt.Sprintf(" The SLO (%s) is met, but it has no bound on errors.", run.SLO.Objective)
	case run.SLO.Met:
		return fmt.Sprintf(" The SLO (%s) is met.", run.SLO.Objective)
	}
	return fmt.Sprintf(" The SLO (%s) is missed: %s.", run.SLO.Objective, run.SLO.Missed)
}

func capacityHeadline(run *store.Run) string {
	c := run.Capacity
	objective := "an SLO that is not recorded"
	if run.SLO != nil {
		objective = run.SLO.Objective
	}
	if c.Rate == 0 {
		if c.AtAnyRate && c.FailsAt != nil {
			return fmt.Sprintf("No rate meets the SLO (%s), since requests fail at low and high rates alike. At %s %s.",
				objective, withUnit(*c.FailsAt, run), c.Failure)
		}
		if c.Conclusive && c.FailsAt != nil {
			return fmt.Sprintf("Even the lowest rate, %s, misses the SLO (%s): %s.",
				withUnit(*c.FailsAt, run), objective, c.Failure)
		}
		return "No capacity was found."
	}
	rate := withUnit(c.Rate, run)
	if c.Times > 0 {
		rate = fmt.Sprintf("%s times the log's busiest ten seconds: %s", stats.FormatNumber(c.Times), rate)
	}
	held := fmt.Sprintf("for %s, within %s", span(c.HeldSeconds), objective)
	answer := fmt.Sprintf("%s (%s)", rate, held)
	if c.Low > 0 && c.High > c.Low {
		answer = fmt.Sprintf("%s (%s to %s) %s", rate, stats.FormatNumber(c.Low), stats.FormatNumber(c.High), held)
	}
	failure := ""
	if c.FailsAt != nil {
		failure = fmt.Sprintf(" At %s %s.", stats.FormatNumber(*c.FailsAt), c.Failure)
	}
	switch {
	case run.Stopped == store.LostWorker:
		return fmt.Sprintf("Until then it held %s (%s).", rate, held)
	case run.LimitedBy == load.ByGenerator:
		return fmt.Sprintf("Inconclusive: it holds at least %s (%s), and above that brunt itself was the limit.",
			rate, held)
	case run.LimitedBy == load.ByConnections:
		return fmt.Sprintf("Inconclusive: it holds at least %s (%s), and above that -c %d was the limit.",
			rate, held, run.Connections.Cap)
	case c.Undecided:
		return fmt.Sprintf("Inconclusive: it held %s.%s", answer, failure)
	case !c.Conclusive:
		return fmt.Sprintf("Not confirmed: the best step was %s.%s", answer, failure)
	case c.FailsAt == nil:
		return fmt.Sprintf("Holds %s (%s). That is the ceiling of this search, so it may bear more.", rate, held)
	}
	return fmt.Sprintf("Holds %s.%s", answer, failure)
}

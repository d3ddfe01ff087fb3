package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// rough gives two digits, which is all that a projection supports.
func rough(x float64) string {
	if x <= 0 {
		return "0"
	}
	unit := math.Pow(10, math.Floor(math.Log10(x))-1)
	return stats.FormatNumber(math.Round(x/unit) * unit)
}

func roughRange(r plan.Range) string {
	if rough(r.Low) == rough(r.High) {
		return rough(r.Estimate)
	}
	return fmt.Sprintf("%s (%s to %s)", rough(r.Estimate), rough(r.Low), rough(r.High))
}

// planHeadline is the answer of a run that has a plan.
func planHeadline(run *store.Run) string {
	p := run.Plan
	goal := fmt.Sprintf("%s %s, %s times the measured rate,",
		stats.FormatNumber(p.Rate), run.RateUnit(), rough(p.Times))
	if rough(p.Times) == "1" {
		goal = fmt.Sprintf("%s %s, the measured rate,", stats.FormatNumber(p.Rate), run.RateUnit())
	}
	if p.Reachable {
		text := fmt.Sprintf("Projection: %s takes about %s of %s, with each resource at most %s busy.",
			goal, stats.WithNoun(fmt.Sprint(p.Replicas), "replica"), stats.WithNoun(rough(p.CoresEach), "core"),
			stats.FormatShare(p.Headroom))
		return text + tightSentence(run) + poolSentences(p)
	}
	limit := p.Limits[slices.IndexFunc(p.Limits, func(l plan.Limit) bool { return l.Shared })]
	return fmt.Sprintf("Projection: %s is out of reach, and more replicas won't help. They all share %s, which would be full at about %s %s. %s",
		goal, limit.Name, rough(limit.FullAt), run.RateUnit(), adviceFor(limit))
}

// poolSentences names each pool that must grow for the plan's replicas to be enough.
func poolSentences(p *plan.Plan) string {
	var text string
	for _, pool := range p.Pools {
		if pool.ReplicasAsIs > p.Replicas {
			text += fmt.Sprintf(" That assumes that you raise %s to %d connections. At its present size, it takes %d replicas.",
				pool.Name, pool.Size, pool.ReplicasAsIs)
		}
	}
	return text
}

// tightSentence names a shared resource that bears the rate, but not with the plan's headroom.
func tightSentence(run *store.Run) string {
	p := run.Plan
	for _, limit := range p.Limits {
		if limit.Shared && p.Rate > p.Headroom*limit.FullAt {
			return fmt.Sprintf(" The exception is %s, at %s.", limit.Name, stats.FormatShare(p.Rate/limit.FullAt))
		}
	}
	return ""
}

func adviceFor(limit plan.Limit) string {
	switch {
	case limit.Kind == model.RowLock:
		return "A larger database won't help either: the writes must be spread over more rows."
	case limit.Kind == model.ServerConnections:
		return "Hold connections for less time, or raise the server's limit."
	case limit.Kind == model.DatabaseCPU && strings.HasPrefix(limit.Name, "Redis"):
		return "Redis uses one core, so it needs cheaper commands or more shards."
	case limit.Kind == model.DatabaseCPU:
		return "It needs cheaper statements, or the cores below."
	}
	return "It needs fewer calls, or more capacity of its own."
}

// planGrids is empty for a run with no plan. A search's own plan is only for a full report.
func planGrids(run *store.Run, full bool) []grid {
	p := run.Plan
	if p == nil || run.Loaded() && !full {
		return nil
	}
	needs := grid{
		Title: "What " + stats.FormatNumber(p.Rate) + " " + run.RateUnit() + " would take",
		Rows:  planNeeds(run),
	}
	needs.Head, needs.Text = []string{"projected", "need (range)", ""}, map[int]bool{0: true, 1: true, 2: true}
	needs.Footnote = capacityExplanation(run)
	if run.Loaded() {
		needs.Lead = planHeadline(run) + " For another rate, run brunt plan."
	}
	limits := grid{
		Title: "Where each resource is full",
		Head:  []string{"resource", "full at, " + run.RateUnit(), ""},
		Text:  map[int]bool{0: true, 2: true},
	}
	for _, limit := range p.Limits {
		scope := "for each replica"
		if limit.Shared {
			scope = "shared by all replicas"
		}
		if limit.Measured {
			scope += "; it was full in the run"
		}
		limits.Rows = append(limits.Rows, []string{limit.Name, rough(limit.FullAt), scope})
	}
	for _, name := range p.Unknown {
		limits.Rows = append(limits.Rows, []string{name, "unknown", "shared, so it may stop the rate sooner"})
	}
	return []grid{needs, limits}
}

// capacityExplanation relates the projected capacity to the measured rate, and to the rate at which its limit is full.
// It works from the plan's own numbers, since a run of plan stores nothing else.
func capacityExplanation(run *store.Run) string {
	p := run.Plan
	i := slices.IndexFunc(p.Limits, func(l plan.Limit) bool { return l.Name == p.Capacity.LimitedBy })
	if i < 0 || p.Times == 0 || p.Capacity.Estimate == 0 {
		return ""
	}
	limit, unit := p.Limits[i], run.RateUnit()
	fullAt := limit.FullAt
	if !limit.Shared {
		fullAt *= float64(p.Capacity.Replicas)
	}
	measured, share := p.Rate/p.Times, p.Capacity.Estimate/fullAt

	text := fmt.Sprintf("The capacity is projected from a measured %s %s.", stats.FormatNumber(measured), unit)
	if rough(p.Capacity.Estimate) != rough(fullAt) {
		text += fmt.Sprintf(" The run met its SLO only up to %s of the rate at which its bottleneck was full (%s %s).",
			stats.FormatShare(share), rough(measured/share), unit)
		text += fmt.Sprintf(" So the capacity is %s of the %s %s at which %s would be full.",
			stats.FormatShare(share), rough(fullAt), unit, limit.Name)
	}
	isFullMachine := func(r diagnose.Resource) bool { return r.Kind == model.MachineCPU && r.Full }
	if slices.ContainsFunc(run.Resources, isFullMachine) {
		return text + " In the run, the machine's CPU was full." +
			" The plan leaves that limit out, because it gives the service and each database their own machines."
	}
	if !limit.Measured && p.Capacity.Estimate > measured {
		text += " The plan gives the service and each database their own machines, even if they shared one in the run."
	}
	return text
}

// replicasRemark says what sets the number of replicas, and what must grow for that number to be enough.
func replicasRemark(p *plan.Plan) string {
	remark := fmt.Sprintf("of %s each; set by %s", stats.WithNoun(rough(p.CoresEach), "core"), p.ReplicasFor)
	var mustGrow []string
	for _, limit := range p.Limits {
		if limit.Shared && limit.FullAt < p.Rate {
			mustGrow = append(mustGrow, limit.Name)
		}
	}
	for _, pool := range p.Pools {
		if pool.ReplicasAsIs > 0 {
			mustGrow = append(mustGrow, pool.Name)
		}
	}
	if len(mustGrow) == 0 {
		return remark
	}
	return remark + ". That is enough only once you relieve " + strings.Join(mustGrow, " and ") + "."
}

func poolRemark(pool plan.Pool) string {
	switch {
	case pool.ReplicasAsIs > 0 && pool.SizeNow > 0:
		return fmt.Sprintf("per replica. With today's pool of %d, you would need %d replicas.",
			pool.SizeNow, pool.ReplicasAsIs)
	case pool.ReplicasAsIs > 0:
		return fmt.Sprintf("per replica. With today's pool, you would need %d replicas.", pool.ReplicasAsIs)
	case pool.SizeNow > 0:
		return fmt.Sprintf("per replica; today it has %d", pool.SizeNow)
	}
	return "per replica"
}

func planNeeds(run *store.Run) [][]string {
	p := run.Plan
	rows := [][]string{
		{"replicas", roughRange(p.ReplicasRange), replicasRemark(p)},
		{"cores in all", roughRange(p.CoresRange), ""},
	}
	if p.MemoryBytes > 0 {
		rows = append(rows, []string{
			"memory in all", stats.FormatBytes(p.MemoryBytes),
			stats.FormatBytes(p.MemoryBytes/float64(p.Replicas)) + " each",
		})
	}
	for _, pool := range p.Pools {
		rows = append(rows, []string{pool.Name, fmt.Sprint(pool.Size), poolRemark(pool)})
	}
	for _, d := range p.Databases {
		rows = append(rows, databaseNeeds(d)...)
	}
	what := strings.TrimSuffix(run.Unit, "s")
	users := fmt.Sprintf("if each starts a %s every %s; %s %ss are in progress at once",
		what, span(p.Users.IntervalSeconds), rough(p.Users.InFlight), what)
	capacity := "capacity of " + stats.WithNoun(fmt.Sprint(p.Capacity.Replicas), "replica")
	limitedBy := run.RateUnit()
	if len(p.Pools) > 0 {
		limitedBy += ", with today's pools"
	}
	limitedBy += "; limited by " + p.Capacity.LimitedBy
	return append(rows,
		[]string{"concurrent users", rough(p.Users.Concurrent), users},
		[]string{capacity, roughRange(p.Capacity.Range), limitedBy},
	)
}

func databaseNeeds(d plan.Database) [][]string {
	has := "name its own with --db-cores"
	if d.CoresNow > 0 {
		has = "today it has " + stats.FormatNumber(d.CoresNow)
	}
	rows := [][]string{{"cores of " + d.Name, rough(d.Cores), has}}
	if d.Connections == 0 || d.ConnectionLimit == 0 {
		return rows
	}
	allows := fmt.Sprintf("it allows %d", d.ConnectionLimit)
	if d.Connections > d.ConnectionLimit {
		allows += ", so raise that or add a pooler"
	}
	return append(rows, []string{"connections to it", fmt.Sprint(d.Connections), allows})
}

// Package rules finds causes in a model of a service. Each finding has one file, which declares its Rule: the id, the
// evidence that it needs, the findings that it explains, and the function that looks for it and words it.
//
// A rule looks only for its own cause, and says what the advised fix would remove. Apply does the rest. It predicts
// each fix's gain, shows a finding that another explains as a symptom of that one, and ranks what is left by gain.
//
// Rules read general signals only: the state of goroutines, the shape of stacks, and the names of well-known libraries.
package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

// Rule declares one finding.
type Rule struct {
	ID string
	// Meaning is a sentence for the manual.
	Meaning string
	Needs   []*Need
	// Explains lists the findings that are this one's symptoms, if its fix would remove much of their demand.
	Explains []string
	// Knob is the kind of setting that may fix it, for tune to try.
	Knob Knob

	check func(*model.Model) []*cause
}

// Knob is a kind of setting.
type Knob string

// The kinds of setting that tune knows.
const (
	CollectorKnob Knob = "collector" // GOGC and GOMEMLIMIT
	ProcsKnob     Knob = "procs"     // GOMAXPROCS
	SizeKnob      Knob = "size"      // the size of a pool, a semaphore or a set of workers
	IndexKnob     Knob = "index"
	IdleKnob      Knob = "idle" // how many idle connections a pool keeps, and for how long
)

// All has every rule, in order of precedence. It must not be changed.
var All []*Rule

// precedence breaks ties between findings that rank alike, and orders the manual. A rule that is not here comes last.
var precedence = []string{
	"n-plus-one", "slow-dependency", "long-transaction", "pool-too-small", "connection-churn", "retry-storm",
	"cache-stampede", "hot-key", "stream-cap", "missing-index", "slow-query", "db-lock-contention",
	"db-connection-limit", "slow-command", "lock-contention", "io-under-lock", "concurrency-cap", "slow-consumer",
	"sync-logging", "fsync-per-write", "thread-pileup", "cpu-hotspot", "serialization", "repeated-setup",
	"tls-handshakes", "background-load", "alloc-churn", "gc-too-frequent", "gc-forced", "memory-limit-thrash",
	"heap-scan", "connection-leak", "goroutine-leak", "fd-leak", "high-cardinality", "memory-leak", "cpu-throttled",
	"fd-limit", "accept-backlog",
}

// register adds a rule to All, and returns it. Each rule's file calls it as the package is initialized.
func register(rule *Rule) *Rule {
	position := func(r *Rule) int {
		if i := slices.Index(precedence, r.ID); i >= 0 {
			return i
		}
		return len(precedence)
	}
	All = append(All, rule)
	slices.SortStableFunc(All, func(a, b *Rule) int { return cmp.Compare(position(a), position(b)) })
	return rule
}

// KnobOf returns the kind of setting that may fix the finding with that id, or "".
func KnobOf(id string) Knob {
	for _, rule := range All {
		if rule.ID == id {
			return rule.Knob
		}
	}
	return ""
}

// tier orders causes before their gains do.
type tier int

const (
	lastResort tier = iota - 1 // what any overload leads to in the end
	usual
	hostLimit // it holds back all else that the service does
)

// cause is a finding, with what Apply needs to rank it.
type cause struct {
	Finding
	// resource is the one that it exhausts, and has matches its demands there. Either may be nil.
	resource *model.Resource
	has      func(*model.Demand) bool
	// relief is nil if no gain can be predicted.
	relief *model.Relief
	tier   tier
	// evident says that it is a fault whatever share of the CPU it is seen to take.
	evident bool
	// leaks says that it ends the service at any rate, and so has no gain.
	leaks bool
	// leakedBytes is the memory that it loses for each request, and mayKeepBytes the most that its own leak could
	// account for. Each is zero if it is unknown.
	leakedBytes, mayKeepBytes float64
	// unavoidable says that its gain only ranks it, since no fix removes the work.
	unavoidable bool
	// spread says that its line is only the largest of several.
	spread bool
	// explains replaces the rule's list, if it is not nil. The cause then insists: where two could each explain the
	// other, it is the one that does.
	explains []string
	insists  bool
	// explainsAll says that those findings are its symptoms whatever their demands.
	explainsAll bool
	// inTransaction has the calls of a transaction that it keeps open.
	inTransaction []*model.Call
	// symptom is the sentence for when another cause explains it. Without one, the summary is used.
	symptom string
}

// Result is the findings, the worst first.
type Result struct {
	Findings []Finding
	// Resource and IsCause are the first finding's resource, and the test for its demands there. Either may be nil.
	Resource *model.Resource
	IsCause  func(*model.Demand) bool
	// Spread says that the first finding's line is only the largest of several.
	Spread bool
}

// Apply runs every rule.
func Apply(m *model.Model) Result {
	var causes []*cause
	for _, rule := range All {
		for _, c := range rule.check(m) {
			c.ID, c.Confidence = rule.ID, "suspected"
			c.insists = c.explains != nil
			if !c.insists {
				c.explains = rule.Explains
			}
			// Without the hooks a route is its handler's name, and a closure's tells the reader nothing.
			if !m.Loaded.Labelled() && golang.IsClosure(c.Route) {
				c.Route = ""
			}
			c.predict(m)
			if c.worthNaming() {
				causes = append(causes, c)
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b *cause) int { return Compare(a.Finding, b.Finding) })
	causes = withoutSymptoms(causes)
	if len(causes) > 0 && causes[0].resource != nil && causes[0].resource.IsCPU() {
		causes[0].Evidence = append(causes[0].Evidence, idleQueues(m)...)
	}
	var result Result
	for _, c := range causes {
		if c.unavoidable {
			c.Gain, c.MaxGain, c.Next = nil, 0, ""
		}
		result.Findings = append(result.Findings, c.Finding)
	}
	if len(causes) > 0 {
		result.Resource, result.IsCause, result.Spread = causes[0].resource, causes[0].has, causes[0].spread
	}
	return result
}

func (c *cause) predict(m *model.Model) {
	if c.resource != nil {
		c.Resource = cmp.Or(c.Resource, c.resource.ID)
	}
	if c.resource != nil && c.has != nil {
		c.ResourceShare = c.resource.Share(c.has)
	}
	if c.relief != nil && c.Gain == nil {
		c.Gain, c.Next = m.Predict(c.resource, *c.relief)
	}
	// Without a gain, the share is the guide: removing half of the time would double the rate.
	const maxShare = 0.95
	share := c.Share
	if c.resource != nil && c.resource.Kind == model.Latency && c.has != nil {
		share = c.ResourceShare
	}
	c.rank = rank{tier: c.tier, gain: 1 / (1 - min(share, maxShare)), share: math.Max(c.ResourceShare, c.Share)}
	if c.Gain != nil {
		c.MaxGain, c.rank.gain = c.Gain.High, c.Gain.Estimate
	}
	if c.leaks {
		c.rank.gain = max(c.rank.gain, thresholds.LeakRank)
	}
}

// worthNaming drops a cost that is a large part of the service's CPU but a small one of the machine's.
func (c *cause) worthNaming() bool {
	if c.resource == nil || !c.resource.IsCPU() || c.has == nil || c.Gain == nil {
		return true
	}
	// A large cost may gain little only because another resource is full too.
	if c.ResourceShare >= thresholds.CPUCostShare {
		return true
	}
	return c.Gain.Estimate >= thresholds.MinGain && (c.ResourceShare >= thresholds.MinMachineShare || c.evident)
}

// withoutSymptoms moves each cause that another explains beneath that one. The causes are in order of rank. A cause
// takes the rank of its symptom if that is higher, since fixing it is how the symptom's gain is had.
func withoutSymptoms(causes []*cause) []*cause {
	explainedBy := map[*cause]*cause{}
	rootOf := func(c *cause) *cause {
		for explainedBy[c] != nil {
			c = explainedBy[c]
		}
		return c
	}
	insistent := slices.DeleteFunc(slices.Clone(causes), func(c *cause) bool { return !c.insists })
	for _, c := range slices.Concat(insistent, causes) {
		for _, other := range causes {
			if explainedBy[other] == nil && rootOf(c) != other && c.isCauseOf(other) {
				explainedBy[other] = c
			}
		}
	}
	var roots []*cause
	for _, c := range causes {
		root := rootOf(c)
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
			root.rank = c.rank
		}
		if root != c && !c.restates(root) {
			root.Symptoms = append(root.Symptoms, Symptom{ID: c.ID, Summary: cmp.Or(c.symptom, c.Summary)})
		}
	}
	return roots
}

// restates reports whether a symptom is only a part of its cause's demand, under another name.
func (c *cause) restates(root *cause) bool {
	return c.ID == root.ID || c.has != nil && c.resource == root.resource && c.Site != model.Site{}
}

// idleQueues says, for a cause on the CPU, that the queues which a full CPU brings about are no limits.
func idleQueues(m *model.Model) []string {
	var evidence []string
	for _, r := range m.OfResourceKind(model.ConnectionPool) {
		if !r.Full && r.Wait.Share >= thresholds.WaitExplains {
			evidence = append(evidence, fmt.Sprintf(
				"requests queue for %s (%s of their time), but a larger pool won't help, because the CPU is the limit",
				r.Name, percent(r.Wait.Share)))
		}
	}
	return evidence
}

func (c *cause) isCauseOf(other *cause) bool {
	// Two checks may come upon one cause, such as a logger's lock and its CPU.
	if c.SameCause(other.Finding) {
		return true
	}
	if !c.mayExplain(other.ID) {
		return false
	}
	if c.explainsAll {
		return !c.isUnrelatedTo(other)
	}
	if c.relief == nil || other.resource == nil {
		return false
	}
	if c.resource != nil && c.resource.Kind == model.RowLock && other.ID == "long-transaction" {
		return other.holdsLocks(c.resource)
	}
	// So few connections are too few whatever holds them.
	if other.ID == "pool-too-small" && c.ID == "long-transaction" && other.resource.Servers > 0 &&
		other.resource.Servers <= thresholds.TinyPool {
		return false
	}
	if c.relief.Lifts == other.resource {
		return true
	}
	has := other.has
	if has == nil {
		has = model.Any
	}
	return c.relief.ShareOf(other.resource, has) >= thresholds.SymptomShare
}

// holdsLocks reports whether a cause keeps open the transactions that hold most of some locks in a database.
func (c *cause) holdsLocks(locks *model.Resource) bool {
	isHeld := func(d *model.Demand) bool { return d.Call != nil && slices.Contains(c.inTransaction, d.Call) }
	return locks.Share(isHeld) >= thresholds.Majority
}

// mayExplain takes a finding's id. Whatever makes a call look slow from outside does so inside its server too.
func (c *cause) mayExplain(id string) bool {
	isInServer := func(id string) bool { return id == "slow-query" || id == "slow-command" }
	fromService := !isInServer(c.ID) && !slices.Contains(c.explains, "db-connection-limit") &&
		c.ID != "db-connection-limit"
	if isInServer(id) && fromService && c.ID != "slow-dependency" {
		id = "slow-dependency"
	}
	return slices.Contains(c.explains, id)
}

// isUnrelatedTo reports whether another cause is at a different pool, or leaks more memory than this one could keep.
func (c *cause) isUnrelatedTo(other *cause) bool {
	isPool := func(r *model.Resource) bool { return r != nil && r.Kind == model.ConnectionPool }
	if isPool(c.resource) && isPool(other.resource) {
		return c.resource != other.resource
	}
	return c.mayKeepBytes > 0 && other.leakedBytes > c.mayKeepBytes
}

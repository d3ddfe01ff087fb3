package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

var _ = register(&Rule{
	ID:       "slow-query",
	Meaning:  "One statement has most of the database's time, and no index would fix it.",
	Needs:    []*Need{needsSQLServer},
	Explains: querySymptoms,
	check:    checkSlowQuery,
})

func checkSlowQuery(m *model.Model) []*cause {
	var causes []*cause
	for _, s := range m.Servers {
		for _, q := range ownQueries(s) {
			if s.Protocol == evidence.ProtocolRedis || !isSlowQuery(q) {
				continue
			}
			if c := slowQueryCause(m, q); c != nil {
				causes = append(causes, c)
			}
		}
	}
	return causes
}

func isSlowQuery(q *model.Query) bool {
	waitsForLocks := q.Waits.Lock >= thresholds.QueueDominates*q.Busy
	isQuick := q.Each() > 0 && q.Each() < thresholds.SlowStatementSeconds && !returnsMuch(q)
	isLarge := q.Share() >= thresholds.HolderShare || returnsMuch(q) && q.Share() >= thresholds.DemandShare
	return isLarge && !lacksIndex(q) && !waitsForLocks && !isQuick
}

// rowsEach is zero if it is unknown.
func rowsEach(q *model.Query) float64 {
	if q.Calls == 0 && q.Plan != nil {
		return q.Plan.Rows
	}
	return model.Ratio(q.Rows, q.Calls)
}

// bytesEach is the size of a result, or zero if it is small or unknown.
func bytesEach(q *model.Query) float64 {
	if bulk, bytes := q.Server.Bulk(); bulk == q {
		return bytes
	}
	if q.Plan != nil && rowsEach(q)*q.Plan.RowBytes >= thresholds.LargeReplyBytes {
		return rowsEach(q) * q.Plan.RowBytes
	}
	return 0
}

func returnsMuch(q *model.Query) bool {
	return !golang.IsWrite(q.Text) &&
		(rowsEach(q) >= thresholds.ManyRows || bytesEach(q) > 0 || scanWith(q, hasLargeValues) != nil)
}

func hasLargeValues(scan evidence.Scan) bool { return scan.LargeValues }

func scanWith(q *model.Query, match func(evidence.Scan) bool) *evidence.Scan {
	if q.Plan == nil {
		return nil
	}
	if i := slices.IndexFunc(q.Plan.Scans, match); i >= 0 {
		return &q.Plan.Scans[i]
	}
	return nil
}

func slowQueryCause(m *model.Model, q *model.Query) *cause {
	c := atQuery(m, q)
	has := func(d *model.Demand) bool { return q.Has(d) && d.Sample == nil }
	var kinds []model.ResourceKind
	// A larger pool is the fix for calls that are all alike, but not for one that is far slower than the rest.
	if !golang.IsTransactionControl(q.Text) && q.Waits.Commit < thresholds.QueueDominates*q.Busy &&
		q.Waits.Other < thresholds.QueueDominates*q.Busy {
		kinds = append(kinds, model.ConnectionPool, model.Slots)
	}
	if returnsMuch(q) {
		has, kinds = withDecoding(m, q), append(kinds, model.ServiceCPU)
		c.explains = append(slices.Clone(querySymptoms), "serialization", "long-transaction")
	}
	resource := limitOfQueries(m, has, kinds...)
	switch {
	case resource != nil:
		c.on(resource, has, min(removableOf(q), thresholds.MaxRemoved))
	case returnsMuch(q) && decodesUnseen(m):
		c.resource, c.has = q.Server.Work, q.Has
	default:
		return nil
	}
	c.describeQuery(m, q)
	reasons := reasonsFor(q)
	c.Summary = fmt.Sprintf("%s %s. That %s.", c.subjectOf(q), reasons[0].what, c.takes())
	c.Fix = reasons[0].fix
	for _, other := range reasons[1:] {
		c.Evidence = append(c.Evidence, "the statement also "+other.what)
	}
	return c
}

// withDecoding matches a query's demands, and the service's work on its results beneath the line that sends it or
// just after that line.
func withDecoding(m *model.Model, q *model.Query) func(*model.Demand) bool {
	if len(q.Senders) == 0 {
		return q.Has
	}
	sender := q.Senders[0]
	line := m.CallPlace(sender.Path).Frame()
	isSoonAfter := func(frame evidence.Frame) bool {
		return frame.Func == line.Func && frame.Line >= line.Line && frame.Line <= line.Line+thresholds.DecodingLines
	}
	return func(d *model.Demand) bool {
		isOtherSender := d.Call != nil && d.Call.Query == q && !slices.Contains(d.Call.Path, line)
		if d.Sample == nil {
			return q.Has(d) && !isOtherSender
		}
		decodes := d.Sample.Activity.Kind == model.Serializing && slices.ContainsFunc(d.Path, isSoonAfter)
		return q.Has(d) && !isOtherSender || d.Passes(line) || decodes
	}
}

// decodesUnseen reports whether a service may be too slow for its own work on large results, which no profile shows.
func decodesUnseen(m *model.Model) bool {
	return m.Overloaded && m.Loaded.CPU == nil && slices.ContainsFunc(m.Bottlenecks, (*model.Resource).IsCPU)
}

// reason is why a statement is slow, and what to do about it.
type reason struct{ what, fix string }

// reasonsFor returns at least one, the most telling first.
func reasonsFor(q *model.Query) []reason {
	written := sqltext.Parse(q.Text)
	var reasons []reason
	add := func(applies bool, what, fix string) {
		if applies {
			reasons = append(reasons, reason{what, fix})
		}
	}
	mostly := func(sessions float64) bool { return sessions >= thresholds.QueueDominates*q.Busy }
	add(mostly(q.Waits.Commit) ||
		golang.IsTransactionControl(q.Text), "waits for its commit to reach the disk or a replica",
		"Commit less often, by putting more rows in each transaction.")
	add(spills(q), "sorts or groups on disk",
		"Sort fewer or narrower rows, or give it more memory: work_mem, or in MySQL sort_buffer_size.")
	add(written.Shuffles, "sorts all of its rows at random",
		"Pick random keys in the service, or keep a shuffled list in a cache.")
	add(rowsEach(q) >= thresholds.ManyRows &&
		!golang.IsWrite(q.Text), fmt.Sprintf("returns %s rows a call", number(rowsEach(q))),
		"Return only what the response needs: filter, total or limit the rows in the query, and not in the service.")
	const fewerColumns = "Select only the columns that the response needs."
	// The size of a result comes last if sending it would take much less time than the statement does.
	size := bytesEach(q)
	returnsSize := fmt.Sprintf("returns about %s a call", bytes(size))
	sizeExplainsTime := size >= q.Each()*thresholds.SlowResultBytesPerSecond
	add(size > 0 && sizeExplainsTime, returnsSize, fewerColumns)
	if scan := scanWith(q, hasLargeValues); scan != nil {
		add(true, "reads large values of "+scan.Table, fewerColumns)
	}
	if scan := scanWith(q, func(scan evidence.Scan) bool { return scan.Whole && scan.Pattern != "" }); scan != nil {
		add(true, fmt.Sprintf("matches a pattern against %s in all %s rows of %s",
			scan.Pattern, number(scan.Rows), scan.Table),
			"An ordinary index serves only a pattern with a fixed start. Use a full-text index, or in PostgreSQL a pg_trgm one.")
	}
	if scan := scanWith(q, func(scan evidence.Scan) bool { return scan.Whole && scan.Wrapped != "" }); scan != nil {
		add(true, fmt.Sprintf("applies a function or a cast to %s in all %s rows of %s",
			scan.Wrapped, number(scan.Rows), scan.Table),
			"Compare the column itself, with a value or a range of its own type, so that an index on it can be used.")
	}
	add(written.Counts, "counts many rows on each call",
		"Keep the total and update it, cache it, or stop counting at a limit.")
	add(written.Aggregates && !written.Counts, "totals or groups many rows on each call",
		"Keep the result in a table of its own, or cache it.")
	add(written.Offsets, "reads and skips the rows before its offset",
		"Page by key: have the client send the last row's sort key, and ask for the rows after that.")
	add(mostly(q.Waits.Disk), "waits for the disk",
		"Read fewer rows, or give the server memory for the ones that it reads.")
	add(size > 0 && !sizeExplainsTime, returnsSize, fewerColumns)
	if reasons != nil {
		return reasons
	}
	return []reason{otherReason(q)}
}

func spills(q *model.Query) bool {
	isCounted := q.TempBytes > 0 || q.DiskSorts > 0 && q.Server.DiskSorts > 0 || q.Waits.TempFile > 0
	return isCounted || q.Calls == 0 && q.Plan != nil && q.Plan.Sorts && q.Server.DiskSorts >= 1
}

func otherReason(q *model.Query) reason {
	if scan := scanWith(q, func(scan evidence.Scan) bool { return scan.Whole }); scan != nil {
		return reason{
			fmt.Sprintf("scans the %s rows of %s, and brunt found no new index that would help",
				number(scan.Rows), scan.Table),
			"Run EXPLAIN ANALYZE on it. If the table has a fitting index, check that the values have the columns' types.",
		}
	}
	what := "has " + percent(q.Share()) + " of " + q.Server.Name() + "'s time"
	if golang.IsWrite(q.Text) {
		return reason{
			what,
			"Look at the triggers, indexes and foreign keys that each row costs. If the request needs no result, write in batches outside it.",
		}
	}
	fix := ""
	if q.Plan == nil || !q.Plan.Explained {
		fix = "brunt had no plan for it. Run EXPLAIN ANALYZE on it, and index what it filters, joins or sorts by."
	}
	return reason{what, cmp.Or(fix, "Run EXPLAIN ANALYZE on it. If it needs all that it reads, cache its result.")}
}

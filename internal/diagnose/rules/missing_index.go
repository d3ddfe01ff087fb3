package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var missingIndex = register(&Rule{
	ID:       "missing-index",
	Meaning:  "A statement scans many rows to return few, and an index would serve it.",
	Needs:    []*Need{needsSQLServer},
	Explains: querySymptoms,
	Knob:     IndexKnob,
	check:    checkMissingIndex,
})

// checkMissingIndex gives one cause for each server, with all the indexes that it lacks.
func checkMissingIndex(m *model.Model) []*cause {
	var causes []*cause
	for _, s := range m.Servers {
		var work model.Ranking[*model.Query]
		for _, q := range ownQueries(s) {
			if lacksIndex(q) && q.Share() >= thresholds.MinIndexedShare {
				work.Add(q, q.Work())
			}
		}
		// An index leaves the client's own work on each call as it is.
		removes := func(d *model.Demand) float64 {
			for _, entry := range work.Entries {
				if entry.Key.Has(d) && d.Sample == nil {
					return removableOf(entry.Key)
				}
			}
			return 0
		}
		has := func(d *model.Demand) bool { return removes(d) > 0 }
		resource := limitOfQueries(m, has, model.ConnectionPool, model.Slots)
		if resource == nil {
			continue
		}
		main := work.Top().Key
		c := atQuery(m, main)
		c.resource, c.has, c.relief = resource, has, &model.Relief{Removes: removes}
		c.spread = work.Top().Amount < thresholds.SoleShare*work.Total
		c.describeQuery(m, main)
		c.describeIndexes(m, work.Sorted())
		causes = append(causes, c)
	}
	return causes
}

// ProvedIndexes is the finding for indexes whose gain has been measured. It takes the statements that create them, and
// leaves the evidence to the caller.
func ProvedIndexes(creates []string) Finding {
	finding := Finding{ID: missingIndex.ID, Confidence: "confirmed", Indexes: creates}
	finding.Summary, finding.Fix = "The service is slowed by the lack of an index.", "Create the index."
	if len(creates) > 1 {
		finding.Summary = fmt.Sprintf("The service is slowed by the lack of %d indexes.", len(creates))
		finding.Fix = "Create the indexes."
	}
	return finding
}

const (
	tryOneIndex       = " `brunt tune` with `--try-indexes` measures it first, with its cost to writes."
	trySeveralIndexes = " `brunt tune` with `--try-indexes` measures them first, with their cost to writes."
)

// WithoutAdviceToTry returns a finding's fix for when tune has already measured its indexes.
func WithoutAdviceToTry(fix string) string {
	return strings.NewReplacer(tryOneIndex, "", trySeveralIndexes, "").Replace(fix)
}

func lacksIndex(q *model.Query) bool {
	return q.Plan != nil && q.Plan.Indexes != nil || scanWith(q, hidesColumn) != nil
}

// hidesColumn reports whether a scan looks for few rows in a way that keeps it from using an index: by an expression,
// or by a value of another type. brunt can't write an index for that, since it does not keep a statement's literals.
func hidesColumn(scan evidence.Scan) bool {
	return scan.Whole && scan.Selective && (scan.Wrapped != "" || scan.Bypassed != "")
}

func adviceForHiddenColumn(scan *evidence.Scan) string {
	if scan.Wrapped != "" {
		return fmt.Sprintf("An index on %[1]s.%[2]s can't serve an expression around %[2]s. "+
			"Compare the column itself, or index that expression exactly as the statement writes it.", scan.Table, scan.Wrapped)
	}
	return fmt.Sprintf("%s.%s has an index, which the server does not use. Send a value of the column's own type and collation: "+
		"text that is compared with a number is converted in every row. If the types agree, analyze the table.", scan.Table, scan.Bypassed)
}

func (c *cause) describeIndexes(m *model.Model, queries []model.Entry[*model.Query]) {
	main := queries[0].Key
	lack := "an index"
	if main.Plan.Indexes == nil {
		lack = "an index that it can use"
	}
	c.Summary = fmt.Sprintf("%s %s, because it lacks %s.", c.subjectOf(main), describeScan(main), lack)
	if len(queries) == 1 {
		c.Summary += fmt.Sprintf(" That %s.", c.takes())
	} else {
		c.Summary += fmt.Sprintf(" With %d more like it, that %s.", len(queries)-1, c.takes())
	}
	var indexes []evidence.Index
	for i, entry := range queries {
		q := entry.Key
		indexes = MergeIndexes(indexes, q.Plan.Indexes)
		if i > 0 {
			c.Evidence = append(c.Evidence, fmt.Sprintf("%s %s, with %s of the time",
				uncapitalized(atQuery(m, q).subjectOf(q)), describeScan(q), percent(q.Share())))
		}
	}
	for _, index := range indexes {
		c.Indexes = append(c.Indexes, index.Create)
	}
	if main.Plan.Indexes != nil && main.Plan.Indexes[0].CostRatio > 0 {
		ratio := main.Plan.Indexes[0].CostRatio
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("with HypoPG, the planner uses the index, at 1/%s of the cost", number(1/ratio)))
	}
	if !main.Plan.Explained {
		c.Evidence = append(c.Evidence,
			"there was no plan, so this is from the statement's text and the table's count of scanned rows")
	}
	var advice []string
	for _, entry := range queries {
		if scan := scanWith(entry.Key, hidesColumn); scan != nil && entry.Key.Plan.Indexes == nil {
			advice = append(advice, adviceForHiddenColumn(scan))
		}
	}
	switch {
	case len(indexes) == 1:
		advice = append(advice, "Create the index."+tryOneIndex)
	case len(indexes) > 1:
		advice = append(advice, "Create the indexes."+trySeveralIndexes)
	}
	for _, index := range indexes {
		// PostgreSQL can't build an index on a partitioned table without blocking writes, but it adopts those of the
		// partitions.
		if index.OnParent != "" {
			advice = append(advice, fmt.Sprintf("Once every partition has its own, `CREATE INDEX ON %s` adopts them, and covers future partitions.",
				index.OnParent))
		}
	}
	c.Fix = strings.Join(slices.Compact(advice), " ")
}

func describeScan(q *model.Query) string {
	scan := scanWith(q, hidesColumn)
	if indexes := q.Plan.Indexes; indexes != nil {
		scan = scanWith(q, func(scan evidence.Scan) bool { return scan.Table == indexes[0].Table && scan.Whole })
		if scan == nil {
			return "reads far more of " + indexes[0].Table + " than it returns"
		}
	}
	return fmt.Sprintf("scans the %s rows of %s", number(scan.Rows), scan.Table)
}

// MergeIndexes adds indexes to a list. Where one's keys begin another's, it keeps only the longer, which serves both.
func MergeIndexes(list, more []evidence.Index) []evidence.Index {
	list = slices.Clone(list)
	for _, index := range more {
		i := slices.IndexFunc(list, func(other evidence.Index) bool {
			return other.Covers(index) || index.Covers(other)
		})
		switch {
		case i >= 0 && index.Covers(list[i]):
			list[i] = index
		case i < 0 && !slices.ContainsFunc(list, func(other evidence.Index) bool { return other.Name == index.Name }):
			list = append(list, index)
		}
	}
	return list
}

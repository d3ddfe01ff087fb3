package database

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	maxIndexKeys = 4
	// maxNameBytes leaves room for TrialPrefix within PostgreSQL's 63.
	maxNameBytes = 48
	// textPrefixLength is how much of a long text MySQL is told to index.
	textPrefixLength = 64
)

// access is how a statement gets at one table's rows.
type access struct {
	Read
	table *Table
	// These are its columns, by how they are compared.
	equal, listed, ranged, joined, contained []sqltext.SortKey
	// either has one column for each side of an OR.
	either []sqltext.SortKey
	order  []sqltext.SortKey
	// isJoinedToFilter says that another table has a condition, which may leave few rows to join.
	isJoinedToFilter bool
	// These are as in evidence.Scan.
	pattern, wrapped string
}

func newAccess(read Read, table *Table, query sqltext.Query) *access {
	a := &access{Read: read, table: table}
	for _, comparison := range query.Where.All {
		a.addComparison(comparison)
	}
	for _, sides := range query.Where.Any {
		a.addAlternatives(sides)
	}
	for _, key := range query.Order {
		own, usable := a.keyOf(key.Column)
		if !usable {
			a.order = nil
			break
		}
		own.Descending, own.Nulls = key.Descending, key.Nulls
		a.order = append(a.order, own)
	}
	return a
}

// column returns nil for one of another table.
func (a *access) column(c sqltext.Column) *Column {
	if c.Qualifier != "" && !strings.EqualFold(c.Qualifier, a.Alias) {
		return nil
	}
	return a.table.column(c.Name)
}

func (t *Table) column(name string) *Column {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return &t.Columns[i]
		}
	}
	return nil
}

// keyOf returns the key by which an index would serve a reference to a column, and whether there is one.
func (a *access) keyOf(c sqltext.Column) (sqltext.SortKey, bool) {
	column := a.column(c)
	if column == nil || column.Kind == OpaqueColumn {
		return sqltext.SortKey{}, false
	}
	// PostgreSQL shows a cast to text wherever it compares a varchar.
	isPlain := c.Cast == "" || c.Cast == "text" && column.Kind == TextColumn
	foldsCase := a.table.IndexesExpressions && (c.Function == "lower" || c.Function == "upper")
	key := sqltext.SortKey{Column: sqltext.Column{Name: column.Name, Function: c.Function}}
	return key, isPlain && (c.Function == "" || foldsCase)
}

func (a *access) addComparison(c sqltext.Comparison) {
	column := a.column(c.Column)
	if column == nil {
		a.isJoinedToFilter = a.isJoinedToFilter || c.Other == nil
		return
	}
	key, usable := a.keyOf(c.Column)
	switch {
	case c.Operator == sqltext.Pattern:
		a.pattern = column.Name
	case !usable:
		a.wrapped = column.Name
	case c.Operator == sqltext.Contains && column.Kind == SetColumn:
		a.contained = appendNew(a.contained, key)
	case c.Other != nil:
		a.joined = appendNew(a.joined, key)
	case c.Operator == sqltext.Equal:
		a.equal = appendNew(a.equal, key)
	case c.Operator == sqltext.In:
		a.listed = appendNew(a.listed, key)
	case c.Operator == sqltext.Range:
		a.ranged = appendNew(a.ranged, key)
	}
}

// addAlternatives takes the sides of an OR. Indexes serve it only if each side has one.
func (a *access) addAlternatives(sides [][]sqltext.Comparison) {
	var keys []sqltext.SortKey
	served := true
	for _, comparisons := range sides {
		side := access{Read: a.Read, table: a.table}
		for _, comparison := range comparisons {
			side.addComparison(comparison)
		}
		if side.pattern != "" {
			a.pattern = side.pattern
		}
		if exact := slices.Concat(side.equal, side.listed); len(exact) > 0 {
			keys = appendNew(keys, exact[0])
		} else {
			served = false
		}
	}
	if served {
		a.either = keys
	}
}

func appendNew(keys []sqltext.SortKey, more ...sqltext.SortKey) []sqltext.SortKey {
	keys = slices.Clone(keys)
	for _, key := range more {
		if !slices.ContainsFunc(keys, func(other sqltext.SortKey) bool { return other.Column == key.Column }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// basis is what a candidate would serve.
type basis uint8

const (
	byFilter basis = iota
	byOrder        // the first rows in an order, after any filter
	byJoin
	byContainment
)

// candidate is one index, or one for each side of an OR.
type candidate struct {
	basis basis
	keys  [][]sqltext.SortKey
}

// candidates lists the indexes that may serve the access and do not exist, the likeliest first.
func (a *access) candidates(written sqltext.Query) []candidate {
	if a.isFoundByUniqueKey() {
		return nil
	}
	// Flags go last, so that the index also serves statements that leave them out.
	equal := slices.Clone(a.equal)
	slices.SortStableFunc(equal, func(x, y sqltext.SortKey) int { return a.rank(x) - a.rank(y) })
	var all []candidate
	add := func(b basis, fixed, rest []sqltext.SortKey) {
		keys := appendNew(fixed, rest...)
		keys = keys[:min(len(keys), maxIndexKeys)]
		table := a.table
		if b == byOrder && len(keys) > len(fixed) {
			table = table.withIndexesOrdered(keys, len(fixed))
		}
		if len(keys) > 0 && !table.hasTwin(keys, len(fixed)) {
			all = append(all, candidate{basis: b, keys: [][]sqltext.SortKey{keys}})
		}
	}
	takesFirstRows := len(a.order) > 0 && written.Limits
	// Rows that a join or a list selects come in no one order.
	hasNoOtherFilter := len(a.listed)+len(a.either) == 0 && !a.isJoinedToFilter
	if takesFirstRows && (len(equal) > 0 || hasNoOtherFilter) {
		add(byOrder, equal, a.order)
	}
	switch {
	case len(a.listed) > 0:
		add(byFilter, appendNew(equal, a.listed[0]), nil)
	case len(a.ranged) > 0:
		add(byFilter, equal, a.ranged[:1])
	default:
		add(byFilter, equal, nil)
	}
	for _, key := range a.joined {
		add(byJoin, appendNew([]sqltext.SortKey{key}, equal...), nil)
	}
	if either := a.withoutTwins(a.either); len(either) > 0 {
		all = append(all, candidate{basis: byFilter, keys: either})
	}
	if contained := a.withoutTwins(a.contained); len(contained) > 0 {
		all = append(all, candidate{basis: byContainment, keys: contained[:1]})
	}
	return all
}

func (a *access) rank(key sqltext.SortKey) int {
	switch a.table.column(key.Column.Name).Kind {
	case IDColumn:
		return 0
	case FlagColumn:
		return 2
	}
	return 1
}

func (a *access) hasID(c candidate) bool { return a.rank(c.keys[0][0]) == 0 }

// withoutTwins makes an index of each key that has none.
func (a *access) withoutTwins(keys []sqltext.SortKey) [][]sqltext.SortKey {
	var indexes [][]sqltext.SortKey
	for i := range keys {
		if !a.table.hasTwin(keys[i:i+1], 1) {
			indexes = append(indexes, keys[i:i+1])
		}
	}
	return indexes
}

// indexedColumn returns a column that is compared for equality and begins an index, or "". A flag is left out, since a
// planner is right to pass over its index.
func (a *access) indexedColumn() string {
	for _, key := range a.equal {
		isFlag := a.table.column(key.Column.Name).Kind == FlagColumn
		if !isFlag && a.table.hasTwin([]sqltext.SortKey{key}, 1) {
			return key.Column.Name
		}
	}
	return ""
}

func (a *access) isFoundByUniqueKey() bool {
	return slices.ContainsFunc(a.table.Indexes, func(index ExistingIndex) bool {
		return index.Unique && len(index.Keys) > 0 && len(appendNew(a.equal, index.Keys...)) == len(a.equal)
	})
}

// hasTwin reports whether an index begins with the keys, of which the first so many may be in any order.
func (t *Table) hasTwin(keys []sqltext.SortKey, unordered int) bool {
	unordered = min(unordered, len(keys))
	return slices.ContainsFunc(t.Indexes, func(index ExistingIndex) bool {
		if len(index.Keys) < len(keys) || len(appendNew(keys[:unordered], index.Keys[:unordered]...)) > unordered {
			return false
		}
		sameColumn := func(a, b sqltext.SortKey) bool { return a.Column == b.Column }
		return slices.EqualFunc(keys[unordered:], index.Keys[unordered:len(keys)], sameColumn)
	})
}

// withIndexesOrdered returns the table with only the indexes that, read forwards or backwards, sort as the keys do from
// some position on. One on "at" can't serve ORDER BY at DESC NULLS LAST. An index whose order is not known is kept.
func (t *Table) withIndexesOrdered(keys []sqltext.SortKey, from int) *Table {
	sortsLike := func(index ExistingIndex, backwards bool) bool {
		for i := from; i < min(len(keys), len(index.Keys)); i++ {
			has, wants := index.Keys[i], keys[i]
			isOpposite := has.Descending != wants.Descending
			hasOppositeNulls := putsNullsFirst(has) != putsNullsFirst(wants)
			if has.Nulls != "" && (isOpposite != backwards || hasOppositeNulls != backwards) {
				return false
			}
		}
		return true
	}
	narrowed := *t
	narrowed.Indexes = slices.DeleteFunc(slices.Clone(t.Indexes), func(index ExistingIndex) bool {
		return !sortsLike(index, false) && !sortsLike(index, true)
	})
	return &narrowed
}

// putsNullsFirst goes by PostgreSQL's default where the key does not say.
func putsNullsFirst(key sqltext.SortKey) bool {
	return strings.EqualFold(key.Nulls, "FIRST") || key.Nulls == "" && key.Descending
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// indexes writes a candidate as SQL.
func (a *access) indexes(server SQLServer, c candidate) []evidence.Index {
	var indexes []evidence.Index
	for _, keys := range c.keys {
		var terms []string
		name := a.table.Reference
		for _, key := range keys {
			terms = append(terms, a.term(server, key))
			name += " " + key.Column.Function + " " + key.Column.Name
		}
		method := ""
		if c.basis == byContainment {
			method = " USING gin"
		}
		index := evidence.Index{Schema: a.table.Schema, Table: a.table.Name, Name: a.table.freeName(name)}
		index.On = fmt.Sprintf("%s%s (%s)", a.table.Reference, method, strings.Join(terms, ", "))
		if a.table.Parent != "" {
			index.OnParent = a.table.Parent + strings.TrimPrefix(index.On, a.table.Reference)
		}
		index.Create = server.CreateStatement(server.Quote(index.Name), index.On)
		indexes = append(indexes, index)
	}
	return indexes
}

func (a *access) term(server SQLServer, key sqltext.SortKey) string {
	term := server.Quote(key.Column.Name)
	if key.Column.Function != "" {
		term = key.Column.Function + "(" + term + ")"
	}
	if a.table.column(key.Column.Name).Kind == LongTextColumn {
		term += fmt.Sprintf("(%d)", textPrefixLength)
	}
	if key.Descending {
		term += " DESC"
	}
	if key.Nulls != "" {
		term += " NULLS " + key.Nulls
	}
	return term
}

// freeName makes a name of some words that none of the table's indexes has. If it can't hold all their letters, it gets
// a hash of them, so that the indexes of two tables never have one name.
func (t *Table) freeName(words string) string {
	const maxStem, hashBytes = maxNameBytes - len("_idx99"), len("_00000000")
	stem := strings.Trim(notInName.ReplaceAllString(strings.ToLower(words), "_"), "_")
	if len(stem) > maxStem || utf8.RuneCountInString(words) < len(words) {
		start := strings.TrimRight(stem[:min(len(stem), maxStem-hashBytes)], "_")
		stem = fmt.Sprintf("%s_%08x", start, crc32.ChecksumIEEE([]byte(words)))
	}
	name := stem + "_idx"
	for number := 2; slices.Contains(t.IndexNames, name); number++ {
		name = fmt.Sprint(stem, "_idx", number)
	}
	return name
}

package sqltext

import "slices"

// Query is what a statement reads, with its subqueries.
type Query struct {
	Tables []Table
	Where  Condition
	// Order is the outermost ORDER BY of columns.
	Order []SortKey

	Limits, Offsets bool
	// Counts says that it calls count. Aggregates says that it reduces many rows to few in that or any other way.
	Counts, Aggregates bool
	// Shuffles says that it sorts at random.
	Shuffles bool
}

// Table is one that a statement names. Alias is its name if it has no other.
type Table struct{ Schema, Name, Alias string }

// Parse reads a statement.
func Parse(statement string) Query {
	var q Query
	q.read(parse(statement))
	return q
}

// clauseWords end the clause before them.
var clauseWords = []string{
	"select", "from", "join", "on", "using", "where", "group", "having", "window", "order", "limit", "offset", "fetch",
	"for", "union", "intersect", "except", "returning", "update", "set", "into", "values",
	"inner", "left", "right", "full", "cross", "natural", "straight_join", "lock",
}

// read takes the nodes of one statement or subquery.
func (q *Query) read(nodes []node) {
	for i, n := range nodes {
		if !startsClause(nodes, i) {
			continue
		}
		end := i + 1
		for end < len(nodes) && !startsClause(nodes, end) {
			end++
		}
		isLocking := i > 0 && nodes[i-1].is("for", "do", "key")
		if !isLocking {
			q.readClause(n, nodes[i+1:end])
		}
	}
	q.readNested(nodes)
}

func startsClause(nodes []node, i int) bool {
	isCall := nodes[i].is("left", "right") && i+1 < len(nodes) && nodes[i+1].isGroup
	isQualified := i > 0 && nodes[i-1].is(".", "distinct") && !nodes[i].is("select")
	return nodes[i].is(clauseWords...) && !isCall && !isQualified
}

func (q *Query) readClause(keyword node, body []node) {
	switch {
	case keyword.is("from", "join", "straight_join", "update", "into"):
		for _, item := range split(body, ",") {
			q.addTable(item, keyword.is("into"))
		}
	case keyword.is("where", "on"):
		q.Where.add(body)
	case keyword.is("order") && len(body) > 1:
		q.Shuffles = q.Shuffles || body[1].is("random", "rand")
		if q.Order == nil {
			q.Order = orderOf(body[1:])
		}
	case keyword.is("limit", "fetch"):
		q.Limits = true
		q.Offsets = q.Offsets || len(split(body, ",")) > 1
	case keyword.is("offset"):
		q.Offsets = true
	case keyword.is("group"), keyword.is("select") && len(body) > 0 && body[0].is("distinct", "distinctrow"):
		q.Aggregates = true
	}
}

// addTable reads "schema.name AS alias". After INTO, brackets hold the columns, and elsewhere a function's arguments.
func (q *Query) addTable(item []node, hasColumns bool) {
	item = slices.DeleteFunc(slices.Clone(item), func(n node) bool { return n.is("only", "as", "lateral") })
	if len(item) == 0 || !item[0].isName {
		return
	}
	table := Table{Name: item[0].text}
	rest := item[1:]
	if len(rest) > 1 && rest[0].is(".") {
		table.Schema, table.Name = table.Name, rest[1].text
		rest = rest[2:]
	}
	if len(rest) > 0 && rest[0].isGroup && !hasColumns {
		return
	}
	table.Alias = table.Name
	if len(rest) > 0 && rest[0].isName && !rest[0].is("use", "force", "ignore") {
		table.Alias = rest[0].text
	}
	q.Tables = append(q.Tables, table)
}

// readNested finds aggregates and subqueries at any depth.
func (q *Query) readNested(nodes []node) {
	for i, n := range nodes {
		switch {
		case isSubquery(n):
			q.read(n.children)
		case n.isGroup:
			q.readNested(n.children)
		case i+1 < len(nodes) && nodes[i+1].isGroup:
			q.Counts = q.Counts || n.is("count")
			q.Aggregates = q.Aggregates || n.is("count", "sum", "avg", "min", "max")
		}
	}
}

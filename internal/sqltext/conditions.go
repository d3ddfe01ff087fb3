package sqltext

import (
	"slices"
	"strings"
)

// Column is a reference to a column, as one side of a comparison or as a sort key.
type Column struct {
	// Qualifier is the table or alias before the name, if there is one.
	Qualifier, Name string
	// Function and Cast are what is applied to it, in lower case. An operator counts as a function.
	Function, Cast string
}

// Operator is a kind of comparison.
type Operator uint8

// The kinds of comparison that matter to an index.
const (
	Equal    Operator = iota
	In                // one of a list
	Range             // <, >, or BETWEEN
	Pattern           // LIKE, or a regular expression
	Contains          // PostgreSQL's @>, && and @@
)

// Comparison compares a column with a value, or with another column.
type Comparison struct {
	Column   Column
	Operator Operator
	// Other is the second column of a join, or nil. A join is listed from both sides.
	Other *Column
}

// Condition is what a row must meet.
type Condition struct {
	// All must hold.
	All []Comparison
	// Any has an entry for each OR, with the comparisons of each of its sides.
	Any [][][]Comparison
}

// And adds the comparisons of an expression.
func (c *Condition) And(expression string) { c.add(parse(expression)) }

func (c *Condition) add(nodes []node) {
	nodes = unwrap(nodes)
	if sides := split(nodes, "or"); len(sides) > 1 {
		var alternatives [][]Comparison
		for _, side := range sides {
			var one Condition
			one.add(side)
			alternatives = append(alternatives, one.All)
		}
		c.Any = append(c.Any, alternatives)
		return
	}
	terms := split(nodes, "and")
	if len(terms) == 1 {
		c.All = append(c.All, compare(nodes)...)
		return
	}
	for _, term := range terms {
		c.add(term)
	}
}

var operators = map[string]Operator{
	"=": Equal, "in": In,
	"<": Range, ">": Range, "<=": Range, ">=": Range, "between": Range,
	"like": Pattern, "ilike": Pattern, "regexp": Pattern, "rlike": Pattern, "~~": Pattern, "~": Pattern,
	"@>": Contains, "&&": Contains, "@@": Contains,
}

func compare(nodes []node) []Comparison {
	at := slices.IndexFunc(nodes, func(n node) bool {
		_, known := operators[strings.ToLower(n.text)]
		return known && !n.isQuoted
	})
	isNegated := at > 0 && (nodes[0].is("not") || nodes[at-1].is("not"))
	if at <= 0 || isNegated {
		return nil
	}
	operator := operators[strings.ToLower(nodes[at].text)]
	rightNodes := nodes[at+1:]
	if operator == Equal && len(rightNodes) > 0 && rightNodes[0].is("any") {
		return withValue(nodes[:at], In)
	}
	left, leftIsColumn := columnOf(nodes[:at])
	right, rightIsColumn := columnOf(rightNodes)
	switch {
	case leftIsColumn && rightIsColumn && operator == Equal:
		return []Comparison{{Column: left, Other: &right}, {Column: right, Other: &left}}
	case leftIsColumn && rightIsColumn:
		return nil
	case rightIsColumn && operator != In:
		return withValue(rightNodes, operator)
	}
	return withValue(nodes[:at], operator)
}

func withValue(side []node, operator Operator) []Comparison {
	column, isColumn := columnOf(side)
	if !isColumn {
		return nil
	}
	return []Comparison{{Column: column, Operator: operator}}
}

// valueWords look like columns, and are not.
var valueWords = []string{
	"null", "true", "false", "current_date", "current_timestamp", "localtimestamp", "current_user",
}

// columnOf reads a column, which may be inside functions, operators and casts.
func columnOf(nodes []node) (Column, bool) {
	nodes = unwrap(nodes)
	if at := slices.IndexFunc(nodes, func(n node) bool { return n.is("->", "->>", "#>", "#>>", "||", "+", "-") }); at > 0 {
		column, found := columnOf(nodes[:at])
		column.Function = nodes[at].text
		return column, found
	}
	if at := slices.IndexFunc(nodes, func(n node) bool { return n.is("::") }); at > 0 && at+1 < len(nodes) {
		column, found := columnOf(nodes[:at])
		if column.Function == "" {
			column.Cast = strings.ToLower(nodes[at+1].text)
		}
		return column, found
	}
	if len(nodes) == 2 && nodes[0].isName && nodes[1].isGroup {
		return columnInCall(strings.ToLower(nodes[0].text), nodes[1].children)
	}
	// The name may follow a table's, and that a schema's.
	var names []string
	for i, n := range nodes {
		isInPlace := i%2 == 0 && n.isName && !n.is(valueWords...) || i%2 == 1 && n.is(".")
		if !isInPlace {
			return Column{}, false
		}
		if n.isName {
			names = append(names, n.text)
		}
	}
	if len(nodes)%2 == 0 {
		return Column{}, false
	}
	column := Column{Name: names[len(names)-1]}
	if len(names) > 1 {
		column.Qualifier = names[len(names)-2]
	}
	return column, true
}

// columnInCall returns the first argument that is a column. Its Function is only the one function's name if the column
// is all that this is given.
func columnInCall(function string, arguments []node) (Column, bool) {
	all := split(arguments, ",")
	for _, argument := range all {
		column, found := columnOf(split(argument, "as")[0])
		if !found {
			continue
		}
		if len(all) > 1 || column.Function != "" {
			function += "(...)"
		}
		column.Function = function
		return column, true
	}
	return Column{}, false
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Column     Column
	Descending bool
	// Nulls is "FIRST" or "LAST", if that was said.
	Nulls string
}

// ParseOrder reads the terms of an ORDER BY. It returns nil unless each is a column.
func ParseOrder(terms string) []SortKey { return orderOf(parse(terms)) }

func orderOf(nodes []node) []SortKey {
	var keys []SortKey
	for _, term := range split(nodes, ",") {
		var key SortKey
		if n := len(term); n > 2 && term[n-2].is("nulls") && term[n-1].is("first", "last") {
			key.Nulls, term = strings.ToUpper(term[n-1].text), term[:n-2]
		}
		if n := len(term); n > 1 && term[n-1].is("asc", "desc") {
			key.Descending, term = term[n-1].is("desc"), term[:n-1]
		}
		var isColumn bool
		key.Column, isColumn = columnOf(term)
		if !isColumn {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
}

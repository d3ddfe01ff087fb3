// Package extract finds values in a response's body, and reads its forms.
package extract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/tidwall/gjson"
)

// JSONPath is a path into a JSON document: JSONPath (RFC 9535) if it starts with $, and otherwise GJSON's.
type JSONPath struct {
	gjson string         // unless there is a query
	query *jsonpath.Path // for what only JSONPath can say
	// isList says that the result is a list even if it has one item. isUnordered says that the order of the results
	// would be left to chance, as that of an object's members is.
	isList, isUnordered bool
}

var (
	// plainPath has only names and indexes. GJSON finds those without decoding the document.
	plainPath = regexp.MustCompile(`^\$(\.[\pL\pN_][\pL\pN_-]*|\[\d+\])*$`)
	index     = regexp.MustCompile(`\[(\d+)\]`)
	// notSelectors are the quoted names and the filters of a path, in which any character may come.
	notSelectors = regexp.MustCompile(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\[\s*\?[^\]]*\]`)
)

// ParseJSONPath fails only for a path that starts with $ and is not valid.
func ParseJSONPath(path string) (*JSONPath, error) {
	rest, hasRoot := strings.CutPrefix(path, "$")
	hasRoot = hasRoot && (rest == "" || rest[0] == '.' || rest[0] == '[')
	if !hasRoot {
		return &JSONPath{gjson: toGJSON(path)}, nil
	}
	if plainPath.MatchString(path) {
		return &JSONPath{gjson: toGJSON(rest)}, nil
	}
	query, err := jsonpath.Parse(path)
	selectors := notSelectors.ReplaceAllString(path, "")
	if err != nil && strings.Contains(selectors, "#") {
		// Scenarios of format 1 may have GJSON's # after a $.
		return &JSONPath{gjson: toGJSON(rest)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("this is not valid JSONPath: %s", strings.TrimPrefix(err.Error(), "jsonpath: "))
	}
	return &JSONPath{
		query:       query,
		isList:      strings.ContainsAny(selectors, "*:,"),
		isUnordered: strings.ContainsAny(path, "*?") || strings.Contains(selectors, ".."),
	}, nil
}

// toGJSON rewrites a[0] and a[*].b as GJSON has them.
func toGJSON(path string) string {
	path = index.ReplaceAllString(strings.TrimSuffix(path, "[*]"), ".$1")
	path = strings.TrimPrefix(strings.ReplaceAll(path, "[*]", ".#"), ".")
	if path == "" {
		return "@this"
	}
	return path
}

// Find returns what the path selects from a body. If nothing matches, the result's Exists method reports false. A path
// with a wildcard, a slice or a union returns an array. One with a filter or a recursive descent returns an array only
// if several values match.
func (p *JSONPath) Find(body *Body) gjson.Result {
	if p.query == nil {
		return gjson.GetBytes(body.Bytes, p.gjson)
	}
	document, isJSON := body.json()
	if !isJSON {
		return gjson.Result{}
	}
	located := p.query.SelectLocated(document)
	if len(located) == 0 {
		return gjson.Result{}
	}
	if p.isUnordered {
		located.Sort()
	}
	var values []any
	for value := range located.Nodes() {
		values = append(values, value)
	}
	var found any = values
	if len(values) == 1 && !p.isList {
		found = values[0]
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	// What was decoded from JSON can be encoded.
	encoder.Encode(found)
	return gjson.ParseBytes(bytes.TrimSpace(encoded.Bytes()))
}

package proxy

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/gateway/methodfield"
	"github.com/brunt-dev/brunt/internal/gateway/router"
)

// methodOverrides are the headers by which some frameworks let a request stand for one with another method.
var methodOverrides = [...]string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}

// unnamedMethod stands for all the methods that no route names, since those are routed alike.
const unnamedMethod = ""

// appendMethods adds the methods that a server might take the request to have, each once and its own first.
func (x *exchange) appendMethods(methods []string) []string {
	methods = append(methods, strings.ToUpper(x.request.Method))
	for _, f := range x.request.Header {
		if slices.ContainsFunc(methodOverrides[:], func(name string) bool { return alike(f.Name, name) }) {
			methods = x.table.appendOverrides(methods, f.Value)
		}
	}
	_, query, _ := strings.Cut(x.request.Target, "?")
	for query != "" {
		end := strings.IndexAny(query, "&;")
		if end < 0 {
			end = len(query)
		}
		name, value, _ := strings.Cut(query[:end], "=")
		if methodfield.IsName(name) {
			methods = x.table.appendOverrides(methods, unescaped(value))
		}
		query = query[min(end+1, len(query)):]
	}
	return methods
}

// appendOverrides adds those of a list of methods that are not there yet.
func (t *table) appendOverrides(methods []string, list string) []string {
	for named := range strings.SplitSeq(strings.ToUpper(list), ",") {
		method := strings.TrimSpace(named)
		if method == "" || method == methods[0] {
			continue
		}
		if !t.namesMethod(method) {
			method = unnamedMethod
		}
		if !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	return methods
}

// namesMethod reports whether some route is for that method in particular.
func (t *table) namesMethod(method string) bool {
	return slices.ContainsFunc(t.routes, func(r route) bool {
		return r.Method == method || r.Method == "GET" && method == "HEAD"
	})
}

// adoptGuards gives the request the guards of an overriding method's route, if those include its own.
// So a form that stands for a DELETE is checked as one, and need not be refused.
func (x *exchange) adoptGuards(overrides []string, path string) {
	t := x.table
	for _, method := range overrides {
		index := t.Router.Match(method, x.host, path)
		if index == router.None {
			continue
		}
		other := &t.routes[index]
		if other.guardsAsWellAs(x.guards) && !x.guards.guardsAsWellAs(other) {
			x.guards = other
		}
	}
}

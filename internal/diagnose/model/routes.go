package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// routeIndex gives the route of a stack that has no label, such as a CPU sample's, by the functions that only one
// route was seen to run. A function of several routes has an empty entry.
type routeIndex map[string]string

func newRouteIndex(parts []*ClassifiedSpan, calls []evidence.Call) routeIndex {
	index := routeIndex{}
	learn := func(route string, path evidence.Stack) {
		for _, frame := range path {
			if earlier, seen := index[frame.Func]; !seen {
				index[frame.Func] = route
			} else if earlier != route {
				index[frame.Func] = ""
			}
		}
	}
	for _, p := range parts {
		if p.Route != "" {
			learn(p.Route, p.Path)
		}
	}
	for _, call := range calls {
		if call.Route != "" {
			learn(call.Route, pathOf(call.Stack, call.Spawn))
		}
	}
	return index
}

// Labelled reports whether requests have the names of their routes.
func (s *Step) Labelled() bool { return s.Activity != nil && len(s.Activity.Routes) > 0 }

// routeOf returns a stack's route, or its handler's name if routes have no labels. It returns "" if neither is known.
func (s *Step) routeOf(label string, stack, spawn, path evidence.Stack) string {
	if !s.Labelled() {
		return cmp.Or(golang.HandlerName(stack), golang.HandlerName(slices.Concat(stack, spawn)))
	}
	for i := len(path) - 1; i >= 0 && label == ""; i-- {
		label = s.routes[path[i].Func]
	}
	// A handler that only computes may leave no stack in the trace.
	if routes := s.Activity.Routes; label == "" && len(routes) == 1 && golang.InHandler(stack) {
		return routes[0].Name
	}
	return label
}

// RouteOf returns the one route that runs a path, or "".
func (s *Step) RouteOf(path evidence.Stack) string { return s.routeOf("", nil, nil, path) }

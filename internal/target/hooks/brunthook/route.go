package brunthook

import (
	"strings"
	"sync/atomic"
)

const (
	maxSegments    = 16
	unknownSegment = "{id}"
)

// Pattern is a path that was found in the service's source.
type Pattern struct {
	// Path has static segments and parameters: "/orders/{id}". A last "{name...}" matches any number.
	Path string
	// Method is empty if it is unknown, or if any will do.
	Method string
	// Registered is true if the path was given to a router. Otherwise it may be part of a route, or of a URL
	// that the service calls.
	Registered bool
}

// SetPatterns sets the vocabulary of routes. Every name is made of its segments, never of a request's.
func SetPatterns(patterns []Pattern) { routes.Store(newVocabulary(patterns)) }

var routes atomic.Pointer[vocabulary]

// vocabulary names paths. A nil one knows no patterns.
type vocabulary struct {
	registered []*route
	byWord     map[string][]*route // by the first static segment, of those that have one
	words      map[string]bool     // every segment of every pattern
}

type route struct {
	Pattern
	segments  []string
	firstWord int  // the index of the first static segment, or -1
	hasTail   bool // whether the last segment matches the rest of a path
}

func newVocabulary(patterns []Pattern) *vocabulary {
	v := &vocabulary{byWord: map[string][]*route{}, words: map[string]bool{}}
	for _, p := range patterns {
		r := &route{Pattern: p, segments: splitPath(p.Path), firstWord: -1}
		r.hasTail = strings.HasSuffix(p.Path, "...}")
		for _, segment := range r.segments {
			v.words[segment] = true
		}
		for i, segment := range r.segments {
			if !isParameter(segment) {
				r.firstWord = i
				v.byWord[segment] = append(v.byWord[segment], r)
				break
			}
		}
		// A route that matches everything is a fallback, or another router.
		isCatchAll := r.hasTail && r.firstWord < 0
		if p.Registered && !isCatchAll {
			v.registered = append(v.registered, r)
		}
	}
	return v
}

// knows reports whether the segment is written in the service's source.
func (v *vocabulary) knows(segment string) bool { return v != nil && v.words[segment] }

// inbound names the path of a request to the service, by the route that a router would choose.
func (v *vocabulary) inbound(method, path string) string {
	segments := splitPath(path)
	if v == nil {
		return v.assemble(segments, true)
	}
	var best *route
	for _, r := range v.registered {
		if r.matchesAll(segments) && (best == nil || r.isBetter(best, method)) {
			best = r
		}
	}
	if best == nil {
		return v.assemble(segments, true)
	}
	return "/" + strings.Join(best.segments, "/")
}

// outbound names the path of a request from the service.
func (v *vocabulary) outbound(path string) string { return v.assemble(splitPath(path), false) }

// assemble names a path that no one route is known to match, by the cheapest series of patterns that covers
// it. A segment that none covers is taken for a parameter.
func (v *vocabulary) assemble(segments []string, inbound bool) string {
	// Few long patterns are better than many short ones, which could take a parameter's value for a word.
	const unknownCost, patternCost, parameterCost, otherSideCost = 200, 100, 2, 1
	type step struct {
		cost  int      // the cost of naming the path from here on
		names []string // the names of the next segments
	}
	segments = segments[:min(len(segments), maxSegments)]
	var steps [maxSegments + 1]step
	unknown := []string{unknownSegment}
	for start := len(segments) - 1; start >= 0; start-- {
		steps[start] = step{unknownCost + steps[start+1].cost, unknown}
		for offset := 0; v != nil && start+offset < len(segments); offset++ {
			for _, r := range v.byWord[segments[start+offset]] {
				if r.firstWord != offset || r.hasTail || !r.matchesStart(segments[start:]) {
					continue
				}
				cost := patternCost + parameterCost*strings.Count(r.Path, "{") + steps[start+len(r.segments)].cost
				if r.Registered != inbound {
					cost += otherSideCost
				}
				if cost < steps[start].cost {
					steps[start] = step{cost, r.segments}
				}
			}
		}
	}
	var names []string
	for len(names) < len(segments) {
		names = append(names, steps[len(names)].names...)
	}
	return "/" + strings.Join(names, "/")
}

func (r *route) matchesAll(segments []string) bool {
	return (r.hasTail || len(segments) == len(r.segments)) && r.matchesStart(segments)
}

func (r *route) matchesStart(segments []string) bool {
	fixed := r.segments
	if r.hasTail {
		fixed = fixed[:len(fixed)-1]
	}
	if len(segments) < len(fixed) {
		return false
	}
	for i, segment := range fixed {
		if segment != segments[i] && !isParameter(segment) {
			return false
		}
	}
	return true
}

// isBetter compares two routes that match one path.
func (r *route) isBetter(other *route, method string) bool {
	if r.allows(method) != other.allows(method) {
		return r.allows(method)
	}
	if r.hasTail != other.hasTail {
		return other.hasTail
	}
	for i := 0; i < min(len(r.segments), len(other.segments)); i++ {
		if isParameter(r.segments[i]) != isParameter(other.segments[i]) {
			return isParameter(other.segments[i])
		}
	}
	return r.Method == method && other.Method != method
}

func (r *route) allows(method string) bool { return r.Method == "" || r.Method == method }

func isParameter(segment string) bool { return segment[0] == '{' }

// splitPath returns the segments that are not empty, and no more than one beyond maxSegments.
func splitPath(path string) []string {
	segments := make([]string, 0, 8)
	for path != "" && len(segments) <= maxSegments {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		if segment != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}

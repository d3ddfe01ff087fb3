// Package router matches requests to patterns as net/http's ServeMux does, but never redirects, leaves the path as it
// is, and allocates nothing.
//
// Servers differ in how they read letter case, escapes and repeated slashes. The package therefore also gives the other
// readings of a path, so that the proxy can refuse one that would pass by a route's guards.
package router

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// None is the route of a request that matches no pattern.
const None = -1

// Pattern is "[METHOD ][HOST]/PATH".
type Pattern struct{ Method, Host, Path string }

// Router's zero value has no routes. Once they are all added, it is safe for concurrent use.
type Router struct {
	hosts   map[string]*site
	anyHost site
	judge   http.ServeMux // checks patterns for syntax errors and conflicts

	hasCapitals bool // some pattern may have a literal that Fold changes
}

// site is a tree of paths for each method. They are in falling order, so that HEAD
// comes before GET, and the empty method, which is any, last.
type site []tree

type tree struct {
	method string
	root   *node
}

type node struct {
	literals map[string]*node   // by segment, unescaped
	folded   map[string][]*node // the same nodes, by Fold of the segment
	wildcard *node
	// The routes that end here, and that take all beneath.
	exact, subtree int
}

func newNode() *node { return &node{exact: None, subtree: None} }

var registeredAt = regexp.MustCompile(` \(registered at [^)]*\)`)

// Add fails for a bad pattern, and for one that is neither more nor less specific than another that it overlaps.
func (r *Router) Add(text string, route int) (p Pattern, err error) {
	defer func() {
		if refusal := recover(); refusal != nil {
			err = errors.New(strings.Join(strings.Fields(registeredAt.ReplaceAllString(fmt.Sprint(refusal), "")), " "))
		}
	}()
	if blank := strings.IndexAny(text, " \t"); blank >= 0 {
		p.Method, text = text[:blank], strings.TrimLeft(text[blank:], " \t")
	}
	slash := strings.IndexByte(text, '/')
	if slash < 0 {
		return p, errors.New(`a pattern has a path, as in "/", "GET /items/{id}" or "api.example.com/"`)
	}
	p.Method, p.Host, p.Path = strings.ToUpper(p.Method), strings.ToLower(text[:slash]), text[slash:]
	if string(appendHost(nil, p.Host)) != p.Host || strings.Contains(p.Host, "*") {
		return p, errors.New("a pattern's host is one name, with no scheme, port or *")
	} else if strings.ContainsAny(p.Path, "?* \t") {
		return p, errors.New("a pattern's path has no query, space or *; end it with / to match all beneath")
	}
	r.judge.Handle(strings.TrimSpace(p.Method+" "+p.Host+p.Path), http.NotFoundHandler())
	r.hasCapitals = r.CaseMatters(p.Path)
	r.root(p).add(p.Path, route)
	return p, nil
}

func (r *Router) root(p Pattern) *node {
	s := &r.anyHost
	if p.Host != "" {
		if r.hosts == nil {
			r.hosts = map[string]*site{}
		}
		s = r.hosts[p.Host]
		if s == nil {
			s = new(site)
			r.hosts[p.Host] = s
		}
	}
	if s.root(p.Method) == nil {
		*s = append(*s, tree{p.Method, newNode()})
		slices.SortFunc(*s, func(a, b tree) int { return strings.Compare(b.method, a.method) })
	}
	return s.root(p.Method)
}

func (s site) root(method string) *node {
	for _, t := range s {
		if t.method == method {
			return t.root
		}
	}
	return nil
}

func (n *node) add(path string, route int) {
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch {
		case segment == "", strings.HasSuffix(segment, "...}"):
			n.subtree = route
			return
		case segment == "{$}":
			n = n.literal(trailingSlash)
		case segment[0] == '{':
			if n.wildcard == nil {
				n.wildcard = newNode()
			}
			n = n.wildcard
		default:
			if plain, err := url.PathUnescape(segment); err == nil {
				segment = plain
			}
			n = n.literal(segment)
		}
	}
	n.exact = route
}

// trailingSlash is the key of the empty segment that follows one.
const trailingSlash = ""

func (n *node) literal(segment string) *node {
	if n.literals == nil {
		n.literals, n.folded = map[string]*node{}, map[string][]*node{}
	}
	if n.literals[segment] == nil {
		n.literals[segment] = newNode()
		n.folded[Fold(segment)] = append(n.folded[Fold(segment)], n.literals[segment])
	}
	return n.literals[segment]
}

// Match takes the path as it was sent. Where a ServeMux would redirect /tree to /tree/, it gives the route of the
// latter.
func (r *Router) Match(method, host, path string) int { return r.matchPath(method, host, path, false) }

// matching is how to read a path.
type matching struct {
	addSlash bool // as if it ended with one
	fold     bool // ignoring letter case
}

func (r *Router) matchPath(method, host, path string, fold bool) int {
	var own site
	if len(r.hosts) > 0 {
		own = r.site(host)
	}
	route, whole := r.match(own, method, path, matching{fold: fold})
	if !whole && !strings.HasSuffix(path, "/") {
		if slashed, whole := r.match(own, method, path, matching{addSlash: true, fold: fold}); whole {
			return slashed
		}
	}
	return route
}

// match also reports whether the pattern spelled out the whole path.
func (r *Router) match(own site, method, path string, how matching) (route int, whole bool) {
	route, whole = own.match(method, path, how)
	if route != None {
		return route, whole
	}
	return r.anyHost.match(method, path, how)
}

func (s site) match(method, path string, how matching) (route int, whole bool) {
	for _, t := range s {
		isHeadOfGet := t.method == "GET" && method == "HEAD"
		if t.method == method || t.method == "" || isHeadOfGet {
			route, whole = t.root.match(path, how)
			if route != None {
				return route, whole
			}
		}
	}
	return None, false
}

func (r *Router) site(host string) site {
	var scratch [256]byte
	if s := r.hosts[string(appendHost(scratch[:0], host))]; s != nil {
		return *s
	}
	return nil
}

func (n *node) match(path string, how matching) (route int, whole bool) {
	if path == "" && !how.addSlash {
		return n.exact, true
	} else if path == "" {
		path, how.addSlash = "/", false
	}
	segment, rest := path[1:], ""
	if slash := strings.IndexByte(segment, '/'); slash >= 0 {
		segment, rest = segment[:slash], segment[slash:]
	}
	if next := n.child(segment); next != nil {
		route, whole = next.match(rest, how)
		if route != None {
			return route, whole
		}
	}
	if how.fold && n.folded != nil {
		route, whole = n.matchOtherCases(segment, rest, how)
		if route != None {
			return route, whole
		}
	}
	if n.wildcard != nil && segment != "" {
		route, whole = n.wildcard.match(rest, how)
		if route != None {
			return route, whole
		}
	}
	return n.subtree, path == "/" && n.subtree != None
}

func (n *node) child(segment string) *node {
	if n.literals == nil || strings.IndexByte(segment, '%') < 0 {
		return n.literals[segment]
	}
	var scratch [256]byte
	return n.literals[string(appendUnescaped(scratch[:0], segment))]
}

// Allowed is the methods that the path has a route for.
func (r *Router) Allowed(host, path string) (methods []string) {
	for _, s := range [...]site{r.site(host), r.anyHost} {
		for _, t := range s {
			if r.Match(t.method, host, path) == None {
				continue
			}
			methods = append(methods, t.method)
			if t.method == "GET" {
				methods = append(methods, "HEAD")
			}
		}
	}
	slices.Sort(methods)
	return slices.Compact(methods)
}

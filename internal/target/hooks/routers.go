package hooks

import (
	"go/ast"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
)

// maxPrefixes bounds the places at which one router is taken to be mounted.
const maxPrefixes = 32

// router is a value that may be a router, or a group of routes. Without types, any value may be.
type router struct {
	parents []mount
	wraps   []*router // the arguments of the call that made it, which may be a middleware's

	prefixes []string // once resolved
	visited  bool
}

// mount places a router or a route beneath another.
type mount struct {
	parent *router
	path   string // as routePath returns it
}

type registration struct {
	mount
	method    string
	isSubtree bool // as "/users/" is for a ServeMux, whose handler then reads an id from the path
}

// routerGraph follows routers through variables, fields, calls and results, to give each route the prefixes
// of its groups. Functions are told apart by package and name, and methods and fields by name alone.
type routerGraph struct {
	constants     constants
	named         map[string]*router // parameters, results, fields and packages' variables
	registrations []registration
}

func newRouterGraph(c constants) *routerGraph {
	return &routerGraph{constants: c, named: map[string]*router{}}
}

func (g *routerGraph) router(name string) *router {
	if g.named[name] == nil {
		g.named[name] = new(router)
	}
	return g.named[name]
}

func (g *routerGraph) parameter(function string, i int) *router {
	return g.router(function + "#" + strconv.Itoa(i))
}

func (g *routerGraph) result(function string) *router { return g.router(function + "#result") }

func (r *router) mountOn(parent *router, path string) {
	r.parents = append(r.parents, mount{parent, path})
}

// serveAt mounts r together with any router that it wraps.
func (r *router) serveAt(parent *router, path string) {
	r.mountOn(parent, path)
	for _, inner := range r.wraps {
		if !slices.Contains(inner.parents, mount{parent, path}) {
			inner.serveAt(parent, path)
		}
	}
}

// resolve returns the prefixes beneath which r is mounted. It returns none for a root.
func (r *router) resolve() []string {
	if r.visited {
		return r.prefixes
	}
	r.visited = true
	var prefixes []string
	for _, m := range r.parents {
		prefixes = append(prefixes, m.paths()...)
	}
	slices.Sort(prefixes)
	prefixes = slices.Compact(prefixes)
	r.prefixes = prefixes[:min(len(prefixes), maxPrefixes)]
	return r.prefixes
}

// paths returns the whole paths of the mount, but for the empty one.
func (m mount) paths() []string {
	var paths []string
	for _, prefix := range m.parent.resolve() {
		paths = append(paths, prefix+m.path)
	}
	if paths == nil && m.path != "" {
		return []string{m.path}
	}
	return paths
}

func (g *routerGraph) patterns() map[brunthook.Pattern]bool {
	patterns := map[brunthook.Pattern]bool{}
	for _, r := range g.registrations {
		for _, path := range r.paths() {
			patterns[brunthook.Pattern{Path: path, Method: r.method, Registered: true}] = true
			if r.isSubtree {
				patterns[brunthook.Pattern{Path: path + "/" + unnamedParameter}] = true
			}
		}
	}
	return patterns
}

// scope is where an expression is read.
type scope struct {
	*routerGraph
	pkg       string
	imports   map[string]bool
	function  string
	variables map[string]*router
}

func (g *routerGraph) addFile(file *ast.File) {
	s := scope{routerGraph: g, pkg: file.Name.Name, imports: map[string]bool{}}
	for _, spec := range file.Imports {
		name := path.Base(strings.Trim(spec.Path.Value, "\"`"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		s.imports[name] = true
	}
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || f.Body == nil {
			continue
		}
		name := "." + f.Name.Name
		if f.Recv == nil {
			name = s.pkg + name
		}
		s.readFunction(name, f.Type, f.Body)
	}
}

func (s scope) readFunction(name string, signature *ast.FuncType, body *ast.BlockStmt) {
	outer := s.variables
	s.function, s.variables = name, map[string]*router{}
	maps.Copy(s.variables, outer)
	i := 0
	for _, field := range signature.Params.List {
		for _, parameter := range field.Names {
			s.variables[parameter.Name] = s.parameter(name, i)
			i++
		}
	}
	ast.Inspect(body, s.visit)
}

func (s scope) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.AssignStmt:
		for i, value := range n.Rhs[:min(len(n.Rhs), len(n.Lhs))] {
			s.assign(n.Lhs[i], s.value(value))
		}
	case *ast.ValueSpec:
		for i, value := range n.Values[:min(len(n.Values), len(n.Names))] {
			s.assign(n.Names[i], s.value(value))
		}
	case *ast.KeyValueExpr:
		value := s.value(n.Value)
		if key, ok := n.Key.(*ast.Ident); ok {
			s.router("."+key.Name).mountOn(value, "")
		}
	case *ast.ReturnStmt:
		for _, result := range n.Results {
			s.value(result).mountOn(s.result(s.function), "")
		}
	case *ast.CallExpr, *ast.FuncLit:
		s.value(n.(ast.Expr))
	default:
		return true
	}
	return false
}

func (s scope) assign(to ast.Expr, value *router) {
	switch to := to.(type) {
	case *ast.Ident:
		s.variables[to.Name] = value
	case *ast.SelectorExpr:
		s.router("."+to.Sel.Name).mountOn(value, "")
	}
}

// name returns what the graph calls a function, method, field or package's variable.
func (s scope) name(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return s.pkg + "." + e.Name
	case *ast.SelectorExpr:
		if pkg, ok := e.X.(*ast.Ident); ok && s.imports[pkg.Name] && s.variables[pkg.Name] == nil {
			return pkg.Name + "." + e.Sel.Name
		}
		return "." + e.Sel.Name
	}
	return "func@" + strconv.Itoa(int(e.Pos()))
}

// value reads an expression, and returns the router that it may be.
func (s scope) value(e ast.Expr) *router {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if r := s.variables[e.Name]; r != nil {
			return r
		}
		return s.router(s.name(e))
	case *ast.SelectorExpr:
		return s.router(s.name(e))
	case *ast.UnaryExpr:
		return s.value(e.X)
	case *ast.CallExpr:
		return s.call(e)
	case *ast.FuncLit:
		s.readFunction(s.name(e), e.Type, e.Body)
	default:
		ast.Inspect(e, s.visit)
	}
	return new(router)
}

func (s scope) call(call *ast.CallExpr) *router {
	receiver := new(router)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		receiver = s.value(selector.X)
	} else {
		s.value(call.Fun)
	}
	var arguments []*router
	for _, argument := range call.Args {
		arguments = append(arguments, s.value(argument))
	}
	route, isRoute := s.route(call, receiver)
	switch name := calledName(call); name {
	case "Group", "Route", "PathPrefix", "Path", "Party":
		group := &router{parents: []mount{route.mount}}
		if isRoute {
			s.registrations = append(s.registrations, route)
		}
		if len(call.Args) > 0 { // chi passes the group to a function
			s.parameter(s.name(call.Args[len(call.Args)-1]), 0).mountOn(group, "")
		}
		return group
	case "Mount", "StripPrefix":
		if isRoute && len(arguments) == 2 {
			arguments[1].serveAt(receiver, route.path)
		}
		return new(router)
	case "Subrouter", "With", "Use", "Methods", "Name", "Host", "Schemes", "StrictSlash":
		return receiver
	default:
		if isRoute && len(arguments) >= 2 && registers(name) {
			s.registrations = append(s.registrations, route)
			return new(router)
		}
	}
	function := s.name(call.Fun)
	for i, argument := range arguments {
		s.parameter(function, i).mountOn(argument, "")
	}
	// Each call has its own result, or every router from one constructor would share their prefixes.
	result := &router{wraps: arguments}
	s.result(function).mountOn(result, "")
	return result
}

// route reads the path in a call's first argument, or in its second if the first is a method.
func (s scope) route(call *ast.CallExpr, receiver *router) (registration, bool) {
	name := calledName(call)
	r := registration{mount: mount{parent: receiver}}
	if isMethod(name) {
		r.method = strings.ToUpper(name)
	}
	arguments := call.Args
	if len(arguments) > 2 {
		if method := s.methodIn(arguments[0]); method != "" {
			r.method, arguments = method, arguments[1:]
		}
	}
	if len(arguments) == 0 {
		return r, false
	}
	method, text := cutMethod(s.constants.text(s.pkg, arguments[0]))
	if method != "" {
		r.method = method
	}
	text, hasUnknownPrefix := strings.CutPrefix(text, unknownText)
	// Gin and Echo don't need the leading slash, but many things besides routers have a method Get.
	mayBeRelative := name == "Group" || name == r.method
	mustBeAbsolute := hasUnknownPrefix || text != "" && !mayBeRelative
	if !strings.HasPrefix(text, "/") && mustBeAbsolute {
		return r, false
	}
	var ok bool
	r.path, ok = routePath(text)
	r.isSubtree = strings.HasPrefix(name, "Handle") && strings.HasSuffix(text, "/")
	return r, ok
}

// methodIn reads "GET" or http.MethodGet, and is empty for anything else.
func (s scope) methodIn(e ast.Expr) string {
	text := s.constants.text(s.pkg, e)
	if selector, ok := e.(*ast.SelectorExpr); ok {
		text = strings.TrimPrefix(selector.Sel.Name, "Method")
	}
	if !isMethod(text) {
		return ""
	}
	return strings.ToUpper(text)
}

func isMethod(name string) bool { return methodPrefix.MatchString(strings.ToUpper(name) + " ") }

// registers reports whether routers have a method of this name that takes a path and a handler.
func registers(name string) bool {
	others := []string{"Handle", "HandleFunc", "Handler", "HandlerFunc", "Method", "MethodFunc", "Any", "All", "Add"}
	return isMethod(name) || slices.Contains(others, name)
}

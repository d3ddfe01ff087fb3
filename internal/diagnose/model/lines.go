package model

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Site is a line of the user's own code. A program that was built from the module cache has none, and gets Library in
// place of File and Line.
type Site struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"` // its base name
	Line     int    `json:"line,omitempty"`
	Library  string `json:"library,omitempty"` // "encode.go:424"
	Path     string `json:"path,omitempty"`    // as the service's build recorded it
	// ModulePath is the file's path within its module, if that is known.
	ModulePath string `json:"module_path,omitempty"`
	// Code is the line's text, for whoever has the files to fill in.
	Code string `json:"code,omitempty"`
}

// String is "internal/store/orders.go:41".
func (s Site) String() string {
	if s.File != "" {
		return fmt.Sprintf("%s:%d", cmp.Or(s.ModulePath, s.File), s.Line)
	}
	return cmp.Or(s.Library, "an unknown location")
}

// Describe is "store.(*Store).Get, store.go:41", or as much of that as is known.
func (s Site) Describe() string {
	switch {
	case s.Function == "":
		return s.String()
	case s.File == "" && s.Library == "":
		return golang.ShortName(s.Function)
	}
	return golang.ShortName(s.Function) + ", " + s.String()
}

// Source reads the service's source code.
type Source interface {
	// Syntax describes the code around a frame's line. It reports false if the file is not at hand.
	Syntax(evidence.Frame) (evidence.Syntax, bool)
}

// Lines chooses the line that an engineer would change. That is the deepest frame that is specific to a cause: in
// layered code the deepest frame of all is a helper's, which only passes the call on for many callers.
type Lines struct {
	module string
	source Source
	syntax map[evidence.Frame]*evidence.Syntax
	// callers has the lines that call each function, and callees the functions that each line calls.
	callers map[string]map[evidence.Frame]bool
	callees map[evidence.Frame]map[string]bool
	// statements has what is sent through each line, by the line that called its function.
	statements map[evidence.Frame]map[evidence.Frame][]string
}

func newLines(module string, source Source) *Lines {
	return &Lines{
		module: module, source: source,
		syntax:     map[evidence.Frame]*evidence.Syntax{},
		callers:    map[string]map[evidence.Frame]bool{},
		callees:    map[evidence.Frame]map[string]bool{},
		statements: map[evidence.Frame]map[evidence.Frame][]string{},
	}
}

// learn builds the call tree. Any step may be nil.
func (l *Lines) learn(steps ...*Step) {
	for _, s := range steps {
		if s == nil {
			continue
		}
		for _, p := range s.Spans {
			l.learnPath(p.Path)
		}
		for _, sample := range s.Profile.Samples {
			l.learnPath(sample.Path)
		}
		for _, call := range s.Calls {
			l.learnPath(call.Path)
			l.learnStatement(call)
		}
	}
}

func (l *Lines) learnPath(path evidence.Stack) {
	for i := 1; i < len(path); i++ {
		callee, caller := path[i-1].Func, path[i]
		if callee == caller.Func {
			continue
		}
		if l.callers[callee] == nil {
			l.callers[callee] = map[evidence.Frame]bool{}
		}
		if l.callees[caller] == nil {
			l.callees[caller] = map[string]bool{}
		}
		l.callers[callee][caller] = true
		l.callees[caller][callee] = true
	}
}

func (l *Lines) learnStatement(call *Call) {
	for i := 1; i < len(call.Path) && call.Statement != ""; i++ {
		frame, caller := call.Path[i-1], call.Path[i]
		if l.statements[frame] == nil {
			l.statements[frame] = map[evidence.Frame][]string{}
		}
		if sent := l.statements[frame][caller]; !slices.Contains(sent, call.Statement) {
			l.statements[frame][caller] = append(sent, call.Statement)
		}
	}
}

// SyntaxOf returns nil if the frame's source is not at hand.
func (l *Lines) SyntaxOf(frame evidence.Frame) *evidence.Syntax {
	syntax, asked := l.syntax[frame]
	if !asked && l.source != nil && !frame.Foreign {
		if found, ok := l.source.Syntax(frame); ok {
			syntax = &found
		}
		l.syntax[frame] = syntax
	}
	return syntax
}

// SiteOf returns the site of one of the frames of a path.
func (l *Lines) SiteOf(frame evidence.Frame) Site {
	site := Site{Function: frame.Func, Path: frame.File}
	if frame.Foreign {
		site.Library = fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		return site
	}
	site.File, site.Line = path.Base(frame.File), frame.Line
	site.ModulePath = golang.PathInModule(frame, l.module)
	if syntax := l.SyntaxOf(frame); syntax != nil && site.ModulePath == "" {
		site.ModulePath = syntax.ModulePath
	}
	return site
}

// Place is a line to change, on one path through it.
type Place struct {
	Path evidence.Stack
	// Index is the line's place in Path.
	Index int
}

// Frame returns the line's frame, or a zero one if there is no path.
func (p Place) Frame() evidence.Frame {
	if len(p.Path) == 0 {
		return evidence.Frame{}
	}
	return p.Path[p.Index]
}

// Site returns the site of a place, or a zero one if it has no path.
func (l *Lines) Site(p Place) Site {
	if len(p.Path) == 0 {
		return Site{}
	}
	return l.SiteOf(p.Frame())
}

// Via lists the frames beneath a place, from its callee down.
func (l *Lines) Via(p Place) []Site {
	var via []Site
	for _, frame := range slices.Backward(p.Path[:p.Index]) {
		via = append(via, l.SiteOf(frame))
	}
	return via
}

// Deepest returns the place of a path's deepest frame.
func Deepest(path evidence.Stack) Place { return Place{Path: path} }

// CallPlace returns the deepest line on a call's path that is not a helper's.
func (l *Lines) CallPlace(path evidence.Stack) Place {
	i := 0
	for i+1 < len(path) && l.passesCallOn(path, i) {
		i++
	}
	return Place{Path: path, Index: i}
}

func (l *Lines) passesCallOn(path evidence.Stack, i int) bool {
	frame := path[i]
	if l.IsDispatch(path[i+1]) && !golang.IsClosure(frame.Func) {
		return false
	}
	syntax := l.SyntaxOf(frame)
	if syntax != nil && syntax.HasStatement {
		return false
	}
	if syntax != nil && syntax.Forwards || golang.IsAdapter(frame.Func) {
		return true
	}
	if byCaller := l.statements[frame]; len(byCaller) > 0 {
		return differByCaller(byCaller)
	}
	return len(l.callers[frame.Func]) >= thresholds.HelperCallers
}

// differByCaller reports whether two callers of a function send different statements through it, with none in common.
func differByCaller(statements map[evidence.Frame][]string) bool {
	for _, some := range statements {
		for _, others := range statements {
			if !slices.ContainsFunc(some, func(s string) bool { return slices.Contains(others, s) }) {
				return true
			}
		}
	}
	return false
}

// IsDispatch reports whether a line calls many different functions, as middleware's call of the next handler does.
func (l *Lines) IsDispatch(frame evidence.Frame) bool {
	return len(l.callees[frame]) >= thresholds.DispatchCallees
}

// LoopPlace returns the line within a loop that repeats a call, starting from the place given. Without the source, it
// is the deepest line from there that no other path leads to.
func (l *Lines) LoopPlace(from Place) Place {
	path := from.Path
	for i := from.Index; i < len(path); i++ {
		if syntax := l.SyntaxOf(path[i]); syntax != nil && syntax.InLoop {
			return Place{Path: path, Index: i}
		}
	}
	for i := from.Index - 1; i >= 0; i-- {
		if syntax := l.SyntaxOf(path[i]); syntax != nil && syntax.InLoop {
			return Place{Path: path, Index: i}
		}
	}
	i := from.Index
	for i+1 < len(path) && len(l.callers[path[i].Func]) > 1 && !l.IsDispatch(path[i+1]) {
		i++
	}
	return Place{Path: path, Index: i}
}

// Weighted is a cost on a path.
type Weighted struct {
	Path   evidence.Stack
	Amount float64
}

// CostPlace returns the line for a cost that may be on many paths, and the share of the cost that goes through that
// line. It starts at the line with the most, and goes up through helpers as long as one caller has the majority.
func (l *Lines) CostPlace(costs []Weighted) (Place, float64) {
	var paths pathRanking
	var total float64
	for _, cost := range costs {
		paths.add(cost.Path, cost.Amount)
		total += cost.Amount
	}
	place := Deepest(paths.top())
	if len(place.Path) == 0 {
		return place, 0
	}
	through := paths.leaves.Top().Amount
	for l.isSharedHelper(place.Frame()) {
		caller, amount := topCaller(costs, place.Frame())
		if amount < thresholds.Majority*through || l.IsDispatch(caller.Frame()) || caller.Index <= place.Index {
			break
		}
		place, through = caller, amount
	}
	return place, Ratio(through, total)
}

func (l *Lines) isSharedHelper(frame evidence.Frame) bool {
	callers := len(l.callers[frame.Func])
	if syntax := l.SyntaxOf(frame); syntax != nil {
		return syntax.TakesAny || syntax.Forwards && callers > 1
	}
	return callers >= thresholds.HelperCallers
}

// topCaller returns the line from which the most of the costs reach a frame.
func topCaller(costs []Weighted, frame evidence.Frame) (Place, float64) {
	callers, places := callersOf(costs, frame)
	top := callers.Top()
	return places[top.Key], top.Amount
}

func callersOf(costs []Weighted, frame evidence.Frame) (Ranking[evidence.Frame], map[evidence.Frame]Place) {
	var callers Ranking[evidence.Frame]
	places := map[evidence.Frame]Place{}
	maxAmount := map[evidence.Frame]float64{}
	for _, cost := range costs {
		i := slices.Index(cost.Path, frame) + 1
		if i == 0 || i == len(cost.Path) {
			continue
		}
		caller := cost.Path[i]
		callers.Add(caller, cost.Amount)
		if cost.Amount > maxAmount[caller] {
			places[caller], maxAmount[caller] = Place{Path: cost.Path, Index: i}, cost.Amount
		}
	}
	return callers, places
}

// Spread lists the lines among which a cost is divided, the largest first, with each one's share. They are the
// callers of the place if most of the cost goes through it, and otherwise the deepest lines.
func (l *Lines) Spread(costs []Weighted, place Place) []Entry[Site] {
	var lines Ranking[evidence.Frame]
	var total float64
	for _, cost := range costs {
		total += cost.Amount
		if len(cost.Path) > 0 {
			lines.Add(cost.Path[0], cost.Amount)
		}
	}
	if callers, _ := callersOf(costs, place.Frame()); callers.Total >= thresholds.Majority*total {
		lines = callers
	}
	var spread []Entry[Site]
	for _, entry := range lines.Sorted() {
		spread = append(spread, Entry[Site]{Key: l.SiteOf(entry.Key), Amount: Ratio(entry.Amount, total)})
	}
	return spread
}

// isRelease reports whether a function only gives something back on its caller's behalf.
func isRelease(function string) bool {
	name := strings.ToLower(golang.MethodName(function))
	return strings.Contains(name, "unlock") || strings.Contains(name, "release") || name == "leave"
}

// Package golang holds all that brunt knows about the Go runtime, the standard library and well-known libraries: which
// frames are the user's own, where servers wait for requests, how clients call dependencies, and what costly work
// looks like. Every function takes a stack and answers one question about it.
//
// Frames are matched by exact package and function, through a Set. A substring would also match the user's code that
// happens to have a similar name.
package golang

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Set is a set of functions.
type Set []pattern

type pattern struct {
	path     string
	subtree  bool // packages beneath path match too
	function string
	prefix   bool // function is only the start of the name
}

// NewSet takes patterns of the form "PACKAGE" or "PACKAGE FUNCTION...". A package that ends in "/..." includes those
// beneath it, and so every major version. A function includes its closures, and one that ends in "*" is a prefix,
// except that "(*T)." begins with a pointer receiver as usual.
func NewSet(patterns ...string) Set {
	var set Set
	for _, text := range patterns {
		words := strings.Fields(text)
		path, subtree := strings.CutSuffix(words[0], "/...")
		if len(words) == 1 {
			words = append(words, "*")
		}
		for _, word := range words[1:] {
			function, prefix := strings.CutSuffix(word, "*")
			set = append(set, pattern{path: path, subtree: subtree, function: function, prefix: prefix})
		}
	}
	return set
}

// Union returns the functions that are in any of the sets.
func Union(sets ...Set) Set { return slices.Concat(sets...) }

// Has reports whether the function, named as in a profile, is in the set.
func (s Set) Has(function string) bool {
	for _, p := range s {
		if strings.HasPrefix(function, p.path) && p.matches(function) {
			return true
		}
	}
	return false
}

func (p pattern) matches(function string) bool {
	path, name := Split(function)
	beneath := p.subtree && strings.HasPrefix(path, p.path) && len(path) > len(p.path) && path[len(p.path)] == '/'
	if path != p.path && !beneath {
		return false
	}
	rest, found := strings.CutPrefix(withoutTypeArguments(name), p.function)
	return found && (p.prefix || rest == "" || rest[0] == '.' || rest[0] == '-')
}

// Index returns the place of the innermost frame that is in the set, or -1.
func (s Set) Index(stack evidence.Stack) int {
	for i := range stack {
		if s.Has(stack[i].Func) {
			return i
		}
	}
	return -1
}

// LastIndex returns the place of the outermost frame that is in the set, or -1.
func (s Set) LastIndex(stack evidence.Stack) int {
	for i := len(stack) - 1; i >= 0; i-- {
		if s.Has(stack[i].Func) {
			return i
		}
	}
	return -1
}

// In reports whether any frame of the stack is in the set.
func (s Set) In(stack evidence.Stack) bool { return s.Index(stack) >= 0 }

// Split divides a function's name in a profile into its package's import path and the rest.
func Split(function string) (path, name string) {
	plain, _, _ := strings.Cut(function, "[")
	lastElement := strings.LastIndexByte(plain, '/') + 1
	dot := strings.IndexByte(plain[lastElement:], '.')
	if dot < 0 {
		return "", function
	}
	return function[:lastElement+dot], function[lastElement+dot+1:]
}

// Package returns the import path in a function's name.
func Package(function string) string {
	path, _ := Split(function)
	return path
}

func withoutTypeArguments(function string) string {
	open, end := strings.IndexByte(function, '['), strings.LastIndexByte(function, ']')
	if open < 0 || end < open {
		return function
	}
	return function[:open] + function[end+1:]
}

// ShortName drops a function's type arguments, and the import path before its package's name.
func ShortName(function string) string {
	function = withoutTypeArguments(function)
	return function[strings.LastIndexByte(function, '/')+1:]
}

// MethodName returns the last part of a declared function's name: "Get" for "store.(*Store).Get.func1".
func MethodName(function string) string {
	declared := ShortName(Enclosing(function))
	return declared[strings.LastIndexByte(declared, '.')+1:]
}

// Enclosing returns the declared function that a closure is written in, or the function itself.
func Enclosing(function string) string {
	function, _, _ = strings.Cut(function, "-range")
	function = strings.TrimSuffix(function, "-fm")
	for {
		dot := strings.LastIndexByte(function, '.')
		if dot < 0 || !isClosureSuffix(function[dot+1:]) {
			return function
		}
		function = function[:dot]
	}
}

func isClosureSuffix(part string) bool {
	word := strings.TrimRight(part, "0123456789")
	endsInNumber := len(word) < len(part)
	isClosureWord := word == "" || word == "func" || word == "gowrap" || word == "deferwrap"
	return endsInNumber && isClosureWord
}

// IsClosure reports whether the function is a function literal, or a wrapper that the compiler made.
func IsClosure(function string) bool { return Enclosing(function) != function }

// IsGeneric reports whether the function, or its receiver, has type parameters.
func IsGeneric(function string) bool { return strings.Contains(function, "[") }

// Package flame sums samples into the tree of a flame graph. It does no I/O.
package flame

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Node is a function as it was reached by one path of calls.
type Node struct {
	Name     string  `json:"n"`
	Value    float64 `json:"v"`           // with what it calls
	Before   float64 `json:"b,omitempty"` // the node's value in the baseline run
	Children []*Node `json:"c,omitempty"`

	byName map[string]*Node
}

// Bounds on a tree, so that a page stays small and quick.
const (
	maxNodes = 4000
	maxDepth = 128
	maxName  = 160
)

// Build returns nil if there are no samples. before may be nil.
func Build(samples, before []evidence.Sample) *Node {
	root := &Node{Name: "all"}
	for _, s := range samples {
		root.add(s.Stack, func(n *Node) { n.Value += s.Value })
	}
	for _, s := range before {
		root.add(s.Stack, func(n *Node) { n.Before += s.Value })
	}
	if root.Value == 0 {
		return nil
	}
	weights := root.weights(nil)
	slices.Sort(weights)
	cutoffWeight := 0.0
	if len(weights) > maxNodes {
		cutoffWeight = weights[len(weights)-maxNodes-1]
	}
	root.finish(cutoffWeight)
	return root
}

func (n *Node) add(stack evidence.Stack, charge func(*Node)) {
	charge(n)
	for _, f := range slices.Backward(stack[max(len(stack)-maxDepth, 0):]) {
		name := f.Func[:min(len(f.Func), maxName)]
		if n.byName[name] == nil {
			if n.byName == nil {
				n.byName = map[string]*Node{}
			}
			n.byName[name] = &Node{Name: name}
		}
		n = n.byName[name]
		charge(n)
	}
}

func (n *Node) weight() float64 { return max(n.Value, n.Before) }

func (n *Node) weights(all []float64) []float64 {
	for _, child := range n.byName {
		all = child.weights(append(all, child.weight()))
	}
	return all
}

// finish keeps the children that are heavier than cutoffWeight, heaviest first.
func (n *Node) finish(cutoffWeight float64) {
	for _, name := range slices.Sorted(maps.Keys(n.byName)) {
		if child := n.byName[name]; child.weight() > cutoffWeight {
			child.finish(cutoffWeight)
			n.Children = append(n.Children, child)
		}
	}
	slices.SortStableFunc(n.Children, func(a, b *Node) int { return cmp.Compare(b.Value, a.Value) })
	n.byName = nil
}

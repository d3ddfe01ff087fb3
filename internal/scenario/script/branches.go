package script

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// This file lets a dry run play the branches that a flow did not take by itself.

// branchSide is one way that a chance, an if or a while can go.
type branchSide struct {
	name   string
	flow   *flow
	parent *branchSide // the enclosing branch side, or nil
	// conditional says that responses choose the side, and not chance. If it is forced, it may not work.
	conditional bool
	played      bool // by a dry run
}

// leadsTo reports whether other, which may be nil, is b or is within it.
func (b *branchSide) leadsTo(other *branchSide) bool {
	for ; other != nil; other = other.parent {
		if other == b {
			return true
		}
	}
	return false
}

// dryRunState is the state of one run of a flow that is watched. Its branches share it.
type dryRunState struct {
	exchanges []Exchange
	target    *branchSide // to force, or nil
	// overruled says that a condition was overruled, so that the flow is in a state that it may never reach.
	overruled bool
}

// DryRuns has the options of DryRunOptions, and one more for each side of each branch, to be played in order.
// Those of a side send nothing if earlier ones have played that side, or if its flow has failed.
// Otherwise it forces the side, and so sends requests that a load might never send.
func (s *Script) DryRuns() []PlayOptions {
	flows := s.DryRunOptions()
	var allOptions, ofSetup []PlayOptions
	for _, options := range flows {
		allOptions = append(allOptions, options)
		for i, side := range s.sides {
			if side.flow == s.flows[options.DryRunFlow-1] {
				allOptions = append(allOptions, PlayOptions{DryRunFlow: options.DryRunFlow, Force: i + 1})
			}
		}
	}
	// These go last, since they may leave a user with a session that does not work.
	for i, side := range s.sides {
		if side.flow == s.setup {
			ofSetup = append(ofSetup, PlayOptions{DryRunFlow: flows[0].DryRunFlow, Force: i + 1})
		}
	}
	return slices.Concat(allOptions, ofSetup)
}

// newSide makes a side of the branch at n. A dry run forces it only if it is wanted.
func (c *compiler) newSide(n *yaml.Node, what string, conditional, wanted bool) *branchSide {
	side := &branchSide{
		name:        fmt.Sprintf("%s on line %d", what, n.Line),
		flow:        c.flow,
		parent:      c.side,
		conditional: conditional,
	}
	if wanted && (c.side == nil || slices.Contains(c.sides, c.side)) {
		c.sides = append(c.sides, side)
	}
	return side
}

// enterSide makes side the parent of those that are compiled until leave is called.
func (c *compiler) enterSide(side *branchSide) (leave func()) {
	c.side = side
	return func() { c.side = side.parent }
}

// forceable returns a test that a dry run can overrule. The test chooses yes if it passes, and otherwise no.
func forceable(test func(*runner) (bool, error), yes, no *branchSide) func(*runner) (bool, error) {
	return func(r *runner) (bool, error) {
		passes, err := test(r)
		if r.dryRun == nil || err != nil {
			return passes, err
		}
		taken, other := yes, no
		if !passes {
			taken, other = no, yes
		}
		if target := r.dryRun.target; other.leadsTo(target) && !target.played {
			taken, passes = other, !passes
			r.dryRun.overruled = r.dryRun.overruled || taken.conditional
		}
		taken.played = true
		return passes, nil
	}
}

// skipsDryRun reports whether r was to force a side, and there is no sense in that.
func (r *runner) skipsDryRun() bool {
	if r.dryRun == nil || r.dryRun.target == nil {
		return false
	}
	return r.dryRun.target.played || r.only.failedDryRun
}

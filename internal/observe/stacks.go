package observe

import "slices"

func (o *Observation) stacks() (stacks []Stack) {
	all := slices.Concat(o.CPU, o.Allocated, o.Goroutines, o.Before, o.Live)
	for _, kept := range []*Kept{o.Kept, o.KeptEarly, o.KeptLate} {
		if kept != nil {
			all = slices.Concat(all, kept.Goroutines, kept.Bytes)
		}
	}
	for _, s := range all {
		stacks = append(stacks, s.Stack)
	}
	if a := o.Activity; a != nil {
		for _, s := range a.Spans {
			stacks = append(stacks, s.Stack)
		}
		for _, h := range a.Handoffs {
			stacks = append(stacks, h.Waiter, h.Waker)
		}
	}
	return stacks
}

// Calls lists the functions that one was seen to call, by its line.
func (o *Observation) Calls(function string) map[int][]string {
	type call struct {
		line   int
		callee string
	}
	calls, seen := map[int][]string{}, map[call]bool{}
	for _, stack := range o.stacks() {
		for i := 1; i < len(stack); i++ {
			if f, callee := stack[i], stack[i-1].Func; f.Func == function && !seen[call{f.Line, callee}] {
				calls[f.Line], seen[call{f.Line, callee}] = append(calls[f.Line], callee), true
			}
		}
	}
	return calls
}

package collect

import (
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/pprof"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// activityFromDumps estimates activity from goroutine profiles, for a service
// whose trace can't be had. It returns nil if there are none.
func activityFromDumps(dumps [][]byte, last []evidence.Sample) *evidence.Activity {
	var all [][]evidence.Sample
	if last != nil {
		all = append(all, last)
	}
	for _, dump := range dumps {
		if samples, _, err := pprof.Samples(dump, "goroutine"); err == nil {
			all = append(all, samples)
		}
	}
	if len(all) == 0 {
		return nil
	}
	activity := new(evidence.Activity)
	for _, samples := range all {
		for _, s := range samples {
			if len(s.Stack) > 0 {
				state, reason := stateOf(s.Stack)
				activity.Spans = append(activity.Spans, evidence.Span{
					Root: s.Stack[len(s.Stack)-1].Func, State: state, Reason: reason, Stack: s.Stack,
					Goroutines: s.Value / float64(len(all)),
				})
			}
		}
	}
	return activity
}

// stateOf tells from a dumped stack what the trace would have said. A dump
// can't tell a running goroutine from one that is waiting for a processor.
func stateOf(stack evidence.Stack) (evidence.State, string) {
	switch leaf := stack[0].Func; {
	case strings.Contains(leaf, "syscall") || leaf == "runtime.cgocall":
		return evidence.InSyscall, ""
	case leaf != "runtime.gopark":
		return evidence.Runnable, ""
	}
	for _, f := range stack {
		if f.Func == "runtime.netpollblock" {
			return evidence.Waiting, "network"
		}
	}
	return evidence.Waiting, ""
}

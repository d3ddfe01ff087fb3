package observe

import "strings"

// activityFromDumps estimates activity from goroutine profiles, for a service
// whose trace can't be had. It returns nil if there are none.
func activityFromDumps(dumps [][]byte, last []Sample) *Activity {
	var all [][]Sample
	if last != nil {
		all = append(all, last)
	}
	for _, dump := range dumps {
		if samples, _, err := parseProfile(dump, "goroutine"); err == nil {
			all = append(all, samples)
		}
	}
	if len(all) == 0 {
		return nil
	}
	activity := new(Activity)
	for _, samples := range all {
		for _, s := range samples {
			if len(s.Stack) > 0 {
				state, reason := stateOf(s.Stack)
				activity.Spans = append(activity.Spans, Span{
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
func stateOf(stack Stack) (State, string) {
	switch leaf := stack[0].Func; {
	case strings.Contains(leaf, "syscall") || leaf == "runtime.cgocall":
		return InSyscall, ""
	case leaf != "runtime.gopark":
		return Runnable, ""
	}
	for _, f := range stack {
		if f.Func == "runtime.netpollblock" {
			return Waiting, "network"
		}
	}
	return Waiting, ""
}

package evidence

import (
	"strconv"
	"strings"
)

// Frame is one call in a stack.
type Frame struct {
	Func string
	File string
	Line int
	// Foreign marks a library's frame whose path doesn't give it away.
	Foreign bool `json:",omitempty"`
}

// Stack lists calls from the innermost outwards.
type Stack []Frame

// Key is equal for stacks with the same functions and lines.
func (s Stack) Key() string {
	var key strings.Builder
	for _, frame := range s {
		key.WriteString(frame.Func)
		key.WriteByte(':')
		key.WriteString(strconv.Itoa(frame.Line))
		key.WriteByte('\n')
	}
	return key.String()
}

// Sample is an amount charged to a stack.
type Sample struct {
	Stack Stack
	Value float64
}

// Sum adds the samples' values.
func Sum(samples []Sample) float64 {
	var sum float64
	for _, sample := range samples {
		sum += sample.Value
	}
	return sum
}

// Scale multiplies the samples' values in place, and returns the samples.
func Scale(samples []Sample, factor float64) []Sample {
	for i := range samples {
		samples[i].Value *= factor
	}
	return samples
}

package pprof

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"

	"github.com/brunt-dev/brunt/internal/collect/pages"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// A profile is bounded in several ways, since a few bytes of it may stand for a whole frame or sample.
const (
	MaxUnzipped = 32 << 20
	maxFrames   = 4_000_000
	maxSamples  = 500_000
)

var errTooManyFrames = fmt.Errorf("it has more than the limit of %d million frames", maxFrames/1_000_000)

// Read parses a profile, zipped or not, within the limits.
func Read(data []byte) (*profile.Profile, error) {
	if unzip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, err = io.ReadAll(io.LimitReader(unzip, MaxUnzipped+1))
		if err != nil {
			return nil, fmt.Errorf("it is cut short or damaged: %w", err)
		}
	}
	if len(data) > MaxUnzipped {
		return nil, pages.TooLarge(MaxUnzipped)
	}
	if err := checkCounts(data); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a pprof profile: %w", err)
	}
	frames := 0
	for _, s := range p.Sample {
		for _, location := range s.Location {
			frames += len(location.Line)
		}
	}
	if frames > maxFrames {
		return nil, errTooManyFrames
	}
	return p, nil
}

// checkCounts refuses what would take too much memory to parse. It leaves damage to the parser.
func checkCounts(data []byte) error {
	const sampleField, stackField = 2, 1
	var entries [16]int // by field
	frames := 0
	for field, entry := range fieldsOf(data) {
		field = min(field, len(entries)-1)
		entries[field]++
		if entries[field] > maxSamples {
			return fmt.Errorf("it has more than the limit of %d samples, locations or names", maxSamples)
		} else if field != sampleField {
			continue
		}
		for field, varints := range fieldsOf(entry) {
			for i := 0; field == stackField && i < len(varints); i++ {
				if varints[i] < 0x80 {
					frames++
				}
			}
		}
		if frames > maxFrames {
			return errTooManyFrames
		}
	}
	return nil
}

// fieldsOf yields the numbers and contents of a protobuf message's fields, up to any damage.
func fieldsOf(message []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for len(message) > 0 {
			number, kind, size := protowire.ConsumeField(message)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(message)
			content := message[tagSize:size]
			message = message[size:]
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			if !yield(int(number), content) {
				return
			}
		}
	}
}

// Samples returns one type of a pprof profile's samples, never nil without
// an error, and how many seconds the profile covers.
func Samples(data []byte, sampleType string) (samples []evidence.Sample, seconds float64, err error) {
	p, err := Read(data)
	if err != nil {
		return nil, 0, err
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
	if column < 0 {
		return nil, 0, fmt.Errorf("it has no %s samples", sampleType)
	}
	samples = []evidence.Sample{}
	for _, s := range p.Sample {
		if s.Value[column] > 0 {
			samples = append(samples, evidence.Sample{Stack: stackOf(s), Value: float64(s.Value[column])})
		}
	}
	return samples, float64(p.DurationNanos) / 1e9, nil
}

func stackOf(s *profile.Sample) (stack evidence.Stack) {
	stack = slices.Grow(stack, len(s.Location))
	for _, location := range s.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				stack = append(stack, evidence.Frame{
					Func: line.Function.Name,
					File: line.Function.Filename,
					Line: int(line.Line),
				})
			}
		}
	}
	return stack
}

// MemStats is the part of runtime.MemStats that we use. Zero means unknown.
type MemStats struct {
	HeapAlloc   float64 `json:"heap_alloc"`
	NextGC      float64 `json:"next_gc"`
	NumGC       float64 `json:"num_gc"`
	NumForcedGC float64 `json:"num_forced_gc"`
	Stack       float64 `json:"stack,omitempty"`
	TotalAlloc  float64 `json:"-"`
}

var memStatLine = regexp.MustCompile(`(?m)^# (HeapAlloc|NextGC|NumGC|NumForcedGC|Stack|TotalAlloc) = (\d{1,19})( / \d+)?$`)

// ParseMemStats reads the footer of a heap profile's text form.
func ParseMemStats(page []byte) (m MemStats) {
	_, footer, _ := bytes.Cut(page, []byte("# runtime.MemStats"))
	fields := map[string]*float64{
		"HeapAlloc":   &m.HeapAlloc,
		"NextGC":      &m.NextGC,
		"NumGC":       &m.NumGC,
		"NumForcedGC": &m.NumForcedGC,
		"Stack":       &m.Stack,
		"TotalAlloc":  &m.TotalAlloc,
	}
	for _, match := range memStatLine.FindAllSubmatch(footer, 16) {
		*fields[string(match[1])], _ = strconv.ParseFloat(string(match[2]), 64)
	}
	return m
}

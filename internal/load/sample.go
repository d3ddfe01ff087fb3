package load

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

const (
	// MaxSampleBody bounds the body of a FailureSample.
	MaxSampleBody = 300
	// maxFailureKinds bounds the pairs of a status and a cause that a loop keeps samples of.
	maxFailureKinds = 32
)

// FailureSample is one response that failed. It holds the target's own text, with
// nothing redacted, so it must not be stored, and must be redacted before it is shown.
type FailureSample struct {
	Group       int // the request's; zero for none
	Status      int
	Cause       Cause
	Detail      string
	ContentType string
	// Body is the first MaxSampleBody bytes, after undoing gzip. It may be binary, or end within a character.
	// It is empty if the response was cut short, or if a check failed that did not need the body.
	Body []byte
	// Count is how many responses failed with this status and cause.
	Count uint64
}

// WantsExcerpt reports whether a driver should keep the head and the start of the body of
// a response with that status, whatever r.Capture says. That is so for failures and redirects.
func (r *Request) WantsExcerpt(status int) bool {
	return IsRedirect(status) || !r.Expect.Has(status)
}

// IsRedirect reports whether status sends a client to another address.
func IsRedirect(status int) bool { return status >= 301 && status <= 308 && status != 304 }

// failureSamples has the first response of each pair of a status and a cause.
type failureSamples []FailureSample

func (all failureSamples) find(status int, cause Cause) *FailureSample {
	for i := range all {
		if all[i].Status == status && all[i].Cause == cause {
			return &all[i]
		}
	}
	return nil
}

// record counts a failed response. It allocates only for the first of its kind.
func (all *failureSamples) record(c *Completion, group int) {
	if known := all.find(c.Status, c.Cause); known != nil {
		known.Count++
		return
	}
	if len(*all) == maxFailureKinds {
		return
	}
	sample := FailureSample{Group: group, Status: c.Status, Cause: c.Cause, Detail: c.Detail, Count: 1}
	if c.Response != nil {
		sample.ContentType = c.Response.Get("content-type")
		sample.Body = startOfBody(c.Response)
	}
	*all = append(*all, sample)
}

func startOfBody(response *http1.Capture) []byte {
	var body io.Reader = bytes.NewReader(response.Body)
	if strings.EqualFold(response.Get("content-encoding"), "gzip") {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil
		}
		body = unzipped
	}
	// An excerpt of a gzipped body ends too soon, and what came before that is still good.
	start, _ := io.ReadAll(io.LimitReader(body, MaxSampleBody))
	return start
}

// commonestFailure takes the samples from loops that have ended, and returns the commonest kind, or nil.
func commonestFailure(loops []*loop) *FailureSample {
	var merged failureSamples
	for _, l := range loops {
		for _, sample := range l.failures {
			if known := merged.find(sample.Status, sample.Cause); known != nil {
				known.Count += sample.Count
			} else {
				merged = append(merged, sample)
			}
		}
		l.failures = nil
	}
	var commonest *FailureSample
	for i := range merged {
		if commonest == nil || merged[i].Count > commonest.Count {
			commonest = &merged[i]
		}
	}
	return commonest
}

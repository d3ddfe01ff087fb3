package proxy

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/kit/limiter"
)

const (
	// A body this small and this prompt is sent with its head, and can be retried and shadowed.
	maxGathered  = 64 << 10
	gatherWithin = 10 * time.Millisecond
	// An upload that lasts longer gives up its place in the limiter, or slow clients could fill that.
	promptUpload = 250 * time.Millisecond
	// lastWrite is the time left to an upload whose response has ended, which most likely has too.
	lastWrite = 20 * time.Millisecond
)

func (x *exchange) gather() *problem {
	if x.bodyCheck != nil { // checkBody has done this.
		return nil
	}
	h := &x.request
	x.body.Whole = !h.HasBody()
	if x.body.Whole {
		return nil
	} else if h.Continue {
		x.writing.Store(true)
		x.client.inform(&message.Head{Status: 100, Reason: "Continue"})
		x.writing.Store(false)
	}
	x.gathered = x.gathered[:0]
	x.isUploaded.Store(false)
	for until := epoch.Add(clock() +
		gatherWithin); !x.body.Whole && len(x.gathered) <= maxGathered && h.Length <= maxGathered; {
		piece, err := x.client.readBody(until)
		x.gathered, x.body.Whole = append(x.gathered, piece...), err == io.EOF
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil && err != io.EOF {
			return fromClient(err)
		}
	}
	x.body.Start, x.bytesIn = x.gathered, int64(len(x.gathered))
	if x.bytesIn > x.route.MaxBody {
		return tooLarge
	} else if !x.body.Whole {
		return nil
	}
	x.body.Trailer = x.requestTrailer()
	if len(x.body.Trailer) == 0 {
		h.Chunked, h.Length = false, x.bytesIn
	} else {
		h.Chunked, h.Length = true, message.Unknown
	}
	return nil
}

// requestTrailer has nothing that a server which merges it into the head could take for our word.
func (x *exchange) requestTrailer() message.Header {
	return slices.DeleteFunc(x.client.trailer(), func(f message.Field) bool {
		return x.table.forged(f.Name, false) || message.Equal(f.Name, "Authorization") ||
			slices.ContainsFunc(x.route.Request, func(r config.Rule) bool { return alike(f.Name, r.Name) })
	})
}

// startUpload passes on the rest of the body, or all that a tunnel's client sends, beside the response.
func (x *exchange) startUpload(call uploadTarget, tunnel bool) {
	done := make(chan struct{})
	x.uploaded, x.passMu = done, new(sync.Mutex)
	go func() {
		defer close(done)
		if tunnel {
			x.upload(call, math.MaxInt64)
			return
		}
		released := make(chan struct{})
		slow := time.AfterFunc(promptUpload, func() {
			x.endPass(upstream.Unknown, false)
			close(released)
		})
		whole := x.upload(call, x.route.MaxBody)
		if !slow.Stop() {
			<-released
			x.passMu.Lock()
			defer x.passMu.Unlock()
			if whole && !x.judged {
				x.requestAdmission(limiter.Exempt) // only so that the breaker hears how it ends
			}
		}
	}()
}

// upload leaves a failure to write for the response to explain.
func (x *exchange) upload(call uploadTarget, limit int64) (whole bool) {
	for {
		x.touch()
		x.reading.Store(true)
		piece, err := x.client.readBody(time.Time{})
		x.touch()
		x.reading.Store(false)
		x.bytesIn += int64(len(piece))
		switch {
		case x.stopped.Load():
		case err != nil && err != io.EOF:
			x.abort(fromClient(err))
		case x.bytesIn > limit:
			x.abort(tooLarge)
		case !x.sendPiece(call, piece, err):
		case err == io.EOF:
			x.isUploaded.Store(true)
			return call.EndUpload(x.requestTrailer()) == nil
		default:
			continue
		}
		return false
	}
}

// sendPiece takes what readBody returned, and reports whether the upload may go on.
func (x *exchange) sendPiece(call uploadTarget, piece []byte, err error) bool {
	piece, refused := x.screen(piece, err)
	if refused != nil {
		x.abort(refused)
		return false
	}
	return call.Upload(piece) == nil
}

func (x *exchange) stopUpload() {
	if x.uploaded == nil {
		return
	}
	select {
	case <-x.uploaded:
		return
	case <-time.After(lastWrite):
	}
	x.stopped.Store(true)
	if x.call != nil {
		x.call.Abort()
	}
	x.client.stopReading()
	<-x.uploaded
	x.stopped.Store(false)
}

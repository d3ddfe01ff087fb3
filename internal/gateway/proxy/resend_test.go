package proxy

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

type acceptingCall struct{ upstream.Call }

func (acceptingCall) Upload([]byte) error { return nil }

func TestAnUploadIsKeptOnlyUntilItsResponseOrForTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept atomic.Int64
		expect := func(want int64) {
			t.Helper()
			synctest.Wait()
			if kept.Load() != want {
				t.Errorf("%d bytes are kept, want %d", kept.Load(), want)
			}
		}
		answered, waiting := newResendable(acceptingCall{}, &kept), newResendable(acceptingCall{}, &kept)
		answered.Upload(make([]byte, 100))
		waiting.Upload(make([]byte, 7))
		expect(107)
		answered.settle()
		expect(7)
		time.Sleep(resendWithin)
		waiting.Upload(make([]byte, 7))
		expect(0)
	})
}

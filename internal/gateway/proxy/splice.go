package proxy

import (
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// minSpliced is the length from which a pipe's two more system calls cost less than copying.
const minSpliced = 32 << 10

// spliceRest passes on the rest of a long body within the kernel, if both sides are plain HTTP/1.1 and the body has a
// stated length. Otherwise it does nothing. All that has been read of the body must have been flushed.
func (x *exchange) spliceRest() *problem {
	call, isHTTP1 := x.call.(*upstream.Slot)
	if !isHTTP1 {
		return nil
	}
	from, left := call.PlainBody()
	to := x.client.plainSocket()
	if left < minSpliced || to == nil {
		return nil
	}
	pipe := socket.NewPipe(from, to)
	if pipe == nil {
		return nil
	}
	defer pipe.Release()
	x.touch()
	for left > 0 {
		x.writing.Store(false)
		n, err := pipe.Fill(from, left)
		x.touch()
		x.writing.Store(true)
		if err != nil {
			return brokenResponse
		}
		call.SkipBody(n)
		left -= int64(n)
		x.bytesOut += int64(n)
		for isEmpty := false; !isEmpty; x.touch() {
			isEmpty, err = pipe.Drain(to)
			if err != nil {
				return clientGone
			}
		}
	}
	return nil
}

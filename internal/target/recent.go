package target

import "bytes"

// OutputSince returns the whole lines that the service has written after a position, as far as they are still kept, and
// the position that follows them. The first position is zero.
func (s *Service) OutputSince(position int64) (text string, next int64) {
	return s.output.since(position)
}

func (o *output) since(position int64) (text string, next int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tailStart := int64(len(o.head)) + o.dropped
	var kept []byte
	if o.dropped == 0 && position < tailStart {
		kept = append(kept, o.head[position:]...)
	}
	kept = append(kept, o.tail[min(max(position-tailStart, 0), int64(len(o.tail))):]...)
	whole := bytes.LastIndexByte(kept, '\n') + 1
	return string(kept[:whole]), tailStart + int64(len(o.tail)) - int64(len(kept)-whole)
}

package message

import "unsafe"

const (
	// spareText is the room that is left after a head's text, for what a proxy adds to it.
	spareText = 64
	// maxRecycledText bounds the memory that a head keeps for the next message.
	maxRecycledText = 8 << 10
)

// CopyText returns a copy of b in the head's own memory. Like all of the head's strings, it stays valid unless
// Recycle is called.
func (h *Head) CopyText(b []byte) string {
	h.reserve(len(b))
	start := len(h.text)
	h.text = append(h.text, b...)
	return h.textFrom(start)
}

// Join is strings.Join, in the head's own memory.
func (h *Head) Join(parts []string, separator string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	size := 0
	for _, part := range parts {
		size += len(part) + len(separator)
	}
	h.reserve(size)
	start := len(h.text)
	for i, part := range parts {
		if i > 0 {
			h.text = append(h.text, separator...)
		}
		h.text = append(h.text, part...)
	}
	return h.textFrom(start)
}

// reserve makes room for n more bytes. Strings that were made earlier keep the old memory. The new memory has room for
// those too, so that once it is recycled, a like message fits.
func (h *Head) reserve(n int) {
	if cap(h.text)-len(h.text) < n {
		h.text = make([]byte, 0, cap(h.text)+n+spareText)
	}
}

func (h *Head) textFrom(start int) string {
	if start == len(h.text) {
		return ""
	}
	return unsafe.String(&h.text[start], len(h.text)-start)
}

// Recycle is Reset, and also lets the next message use the memory of this one's strings. Call it only if nothing has
// kept one of them, or a part of one. The memory is zeroed, so that a string that was kept by mistake shows at once.
func (h *Head) Recycle() {
	clear(h.text)
	h.text = h.text[:0]
	if cap(h.text) > maxRecycledText {
		h.text = nil
	}
	h.Reset()
}

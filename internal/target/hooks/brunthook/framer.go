package brunthook

// maxTextBytes is how much of a message with SQL is read. The rest of it is skipped.
const maxTextBytes = 64 << 10

// framing describes a protocol whose messages start with a header that has their size.
type framing interface {
	headerBytes() int
	// measure returns the size of a message and how much of it handle needs, both including the header.
	// A size of zero means that the header is invalid.
	measure(header []byte) (size, needed int)
	handle(message []byte, b *batch)
}

// framer splits a stream into messages. It copies only those that are divided between writes.
type framer struct {
	partial []byte // the start of a message
	skip    int    // bytes that are left of a message that was handled
}

// split hands each message to f as soon as enough of it has come. It returns false at an invalid header.
func (r *framer) split(data []byte, f framing, b *batch) bool {
	headerBytes := f.headerBytes()
	for len(data) > 0 {
		if r.skip > 0 {
			n := min(r.skip, len(data))
			r.skip -= n
			data = data[n:]
			continue
		}
		message := data
		isDivided := len(r.partial) > 0 || len(data) < headerBytes
		if isDivided {
			data = r.fill(data, headerBytes)
			message = r.partial
		}
		if len(message) < headerBytes {
			return true
		}
		size, needed := f.measure(message[:headerBytes])
		if size < headerBytes {
			return false
		}
		needed = min(needed, size)
		if isDivided || len(data) < needed {
			data = r.fill(data, needed)
			message = r.partial
		} else {
			data = data[needed:]
		}
		if len(message) < needed {
			return true
		}
		r.partial, r.skip = nil, size-needed
		f.handle(message[:needed], b)
	}
	return true
}

// fill moves bytes from data until partial has size of them, and returns the rest.
func (r *framer) fill(data []byte, size int) []byte {
	n := min(max(size-len(r.partial), 0), len(data))
	r.partial = append(r.partial, data[:n]...)
	return data[n:]
}

// maxPrepared is twice what pgx keeps on a connection.
const maxPrepared = 1024

// prepared maps the names of one connection's prepared statements to their normalized text.
type prepared map[string]string

// set forgets any one other statement, if the map is full.
func (p *prepared) set(name []byte, text string) {
	if *p == nil {
		*p = prepared{}
	}
	if _, known := (*p)[string(name)]; !known && len(*p) >= maxPrepared {
		for other := range *p {
			delete(*p, other)
			break
		}
	}
	(*p)[string(name)] = text
}

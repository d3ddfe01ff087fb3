package mux

import (
	"encoding/binary"
	"slices"

	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// This file decodes header blocks (RFC 7541). All the literal text of a block becomes one string, and an idle
// connection keeps nothing but the entries of its table.

const (
	defaultTableSize = 4096
	// entryOverhead is what an entry counts for in a table, beyond its name and value.
	entryOverhead = 32
	// lineOverhead is the same for the limit on a head, so that it means what it does in HTTP/1.1.
	lineOverhead = len(": \r\n")
	// maxFields leaves room for the fields that are no part of a message.Header.
	maxFields = 2 * message.MaxFields
)

// field has its name in the usual letter case of HTTP/1.1, such as Content-Type.
type field struct {
	name, value string
	// hasBadName says that the name was not a token in lower case, or a colon and such a token.
	hasBadName bool
}

// fieldList is a decoded block. It is valid until the decoder's next.
type fieldList struct {
	// isTooLong says that the block was over the limit, and that some fields were left out.
	isTooLong bool
	// The fields lack their literal names and values until resolve is called. Those are in text, and literals says
	// which field each belongs to.
	unresolved []field
	text       textBuffer
	literals   []literal
}

// resolve returns the fields. It takes the list's text as a string, so that the caller chooses the memory for that.
func (list *fieldList) resolve(text string) []field {
	for _, l := range list.literals {
		list.unresolved[l.field].fill(text, l)
	}
	return list.unresolved
}

// staticTable has the entries that every peer knows, from index 1.
var staticTable = func() (entries []field) {
	const count = 61
	for index := range byte(count) {
		known, _ := hpack.NewDecoder(0, nil).DecodeFull([]byte{0x80 | (index + 1)})
		name := []byte(known[0].Name)
		capitalize(name)
		entries = append(entries, field{name: string(name), value: known[0].Value})
	}
	return entries
}()

var isNameByte = func() (table [256]bool) {
	for b := range table {
		table[b] = http1.IsToken(string([]byte{byte(b)})) && (b < 'A' || b > 'Z')
	}
	return table
}()

// capitalize changes a name to its usual letter case, and reports whether it was valid. It leaves the name of a
// pseudo-header as it is.
func capitalize(name []byte) bool {
	startsWord := true
	if len(name) > 0 && name[0] == ':' {
		name, startsWord = name[1:], false
	}
	for i, b := range name {
		if !isNameByte[b] {
			return false
		}
		if startsWord && 'a' <= b && b <= 'z' {
			name[i] -= 'a' - 'A'
		}
		startsWord = b == '-'
	}
	return len(name) > 0
}

// table is the entries that a peer has added, the oldest first.
type table struct {
	entries       []field
	size, maxSize int
}

func (t *table) add(f field) {
	t.entries = append(t.entries, f)
	t.size += len(f.name) + len(f.value) + entryOverhead
	t.evict()
}

func (t *table) evict() {
	evicted := 0
	for ; t.size > t.maxSize; evicted++ {
		t.size -= len(t.entries[evicted].name) + len(t.entries[evicted].value) + entryOverhead
	}
	t.entries = slices.Delete(t.entries, 0, evicted)
}

func (t *table) at(index int) (field, error) {
	switch age := index - len(staticTable); {
	case index == 0 || age > len(t.entries):
		return field{}, http2.Error("a header block refers to an entry that its table does not have")
	case age > 0:
		return t.entries[len(t.entries)-age], nil
	}
	return staticTable[index-1], nil
}

// decoder is the memory for decoding one block at a time.
type decoder struct {
	fieldList
	room int // what is left of the limit
}

// literal has the positions in the text at which a field's name starts, its value starts, and that ends.
type literal struct{ field, name, value, end int }

type textBuffer []byte

func (t *textBuffer) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	return len(p), nil
}

var errCutShort = http2.Error("a header block is cut short, or has a number that is too large")

// decode fails only if the table can no longer be trusted.
func (d *decoder) decode(t *table, block []byte, limit int) (*fieldList, error) {
	const indexed, sizeUpdate, sizeUpdateMask = 0x80, 0x20, 0xe0
	clear(d.unresolved)
	d.fieldList = fieldList{unresolved: d.unresolved[:0], text: d.text[:0], literals: d.literals[:0]}
	d.room = limit
	for len(block) > 0 {
		var err error
		switch first := block[0]; {
		case first&indexed != 0:
			block, err = d.readIndexed(t, block)
		case first&sizeUpdateMask != sizeUpdate:
			block, err = d.readLiteral(t, block)
		case d.room != limit:
			err = http2.Error("a table's size changes in the middle of a header block")
		default:
			block, err = readSizeUpdate(t, block)
		}
		if err != nil {
			return nil, err
		}
	}
	return &d.fieldList, nil
}

// fill takes a literal's strings from the text. A name that came from a table has none there.
func (f *field) fill(text string, l literal) {
	if l.name < l.value {
		f.name = text[l.name:l.value]
	}
	f.value = text[l.value:l.end]
}

// keep adds a field of some length to the list, and reports whether that had room.
func (d *decoder) keep(f field, length int) bool {
	d.room -= length + lineOverhead
	if d.room < 0 || len(d.unresolved) == maxFields {
		d.room, d.isTooLong = -1, true
		return false
	}
	d.unresolved = append(d.unresolved, f)
	return true
}

func (d *decoder) readIndexed(t *table, block []byte) (rest []byte, err error) {
	index, rest, err := readInteger(block, 7)
	if err != nil {
		return nil, err
	}
	f, err := t.at(index)
	d.keep(f, len(f.name)+len(f.value))
	return rest, err
}

func (d *decoder) readLiteral(t *table, block []byte) (rest []byte, err error) {
	const addsEntry = 0x40
	isEntry, prefixBits := block[0]&addsEntry != 0, 4
	if isEntry {
		prefixBits = 6
	}
	index, rest, err := readInteger(block, prefixBits)
	if err != nil {
		return nil, err
	}
	var f field
	l := literal{field: len(d.unresolved), name: len(d.text)}
	if index > 0 {
		f, err = t.at(index)
	} else {
		rest, err = d.readString(rest)
		f.hasBadName = !capitalize(d.text[l.name:])
	}
	if err != nil {
		return nil, err
	}
	l.value = len(d.text)
	rest, err = d.readString(rest)
	if err != nil {
		return nil, err
	}
	l.end = len(d.text)
	length := len(f.name) + l.end - l.name
	if isEntry {
		// An entry has a string of its own, or it would keep the whole block's alive.
		f.fill(string(d.text[l.name:]), literal{value: l.value - l.name, end: l.end - l.name})
		t.add(f)
	}
	if d.keep(f, length) && !isEntry {
		d.literals = append(d.literals, l)
	} else {
		d.text = d.text[:l.name]
	}
	return rest, nil
}

// readString adds one to the text.
func (d *decoder) readString(block []byte) (rest []byte, err error) {
	const huffmanCoded = 0x80
	length, rest, err := readInteger(block, 7)
	if err != nil || length > len(rest) {
		return nil, errCutShort
	}
	if block[0]&huffmanCoded != 0 {
		_, err = hpack.HuffmanDecode(&d.text, rest[:length])
	} else {
		d.text = append(d.text, rest[:length]...)
	}
	return rest[length:], err
}

func readSizeUpdate(t *table, block []byte) (rest []byte, err error) {
	size, rest, err := readInteger(block, 5)
	if err != nil {
		return nil, err
	}
	if size > defaultTableSize {
		return nil, http2.Error("a table is larger than was agreed")
	}
	t.maxSize = size
	t.evict()
	return rest, nil
}

// readInteger reads one that starts in the low bits of the first byte.
func readInteger(block []byte, prefixBits int) (n int, rest []byte, err error) {
	const maxInteger = 1 << 28
	if len(block) == 0 {
		return 0, nil, errCutShort
	}
	mask := 1<<prefixBits - 1
	n = int(block[0]) & mask
	if n < mask {
		return n, block[1:], nil
	}
	more, size := binary.Uvarint(block[1:])
	if size <= 0 || more > maxInteger {
		return 0, nil, errCutShort
	}
	return n + int(more), block[1+size:], nil
}

package mux

import (
	"encoding/binary"
	"strconv"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// This file encodes header blocks. They never use the peer's table, so a block can be made without the connection's
// lock, and one user's secret can't be guessed from how well another's headers compress.

// These are indexes in the static table (RFC 7541, appendix A).
const (
	authorityIndex     = 1
	getIndex           = 2
	postIndex          = 3
	pathIndex          = 4
	httpIndex          = 6
	httpsIndex         = 7
	status200Index     = 8
	authorizationIndex = 23
	contentLengthIndex = 28
	cookieIndex        = 32
	setCookieIndex     = 55
)

// nameIndexes has the index of each name in the static table, in its usual letter case.
var nameIndexes = func() map[string]int {
	indexes := map[string]int{}
	for i, f := range staticTable {
		indexes[f.name] = i + 1
	}
	return indexes
}()

func appendInteger(block []byte, flags byte, prefixBits, n int) []byte {
	mask := 1<<prefixBits - 1
	if n < mask {
		return append(block, flags|byte(n))
	}
	return binary.AppendUvarint(append(block, flags|byte(mask)), uint64(n-mask))
}

// appendEntry appends a name and a value that the static table has together.
func appendEntry(block []byte, index byte) []byte { return append(block, 0x80|index) }

// appendValue appends a field whose name the static table has.
func appendValue[Text string | []byte](block []byte, index int, value Text) []byte {
	// This tells a later proxy not to put the value in a table either.
	const neverIndexed = 0x10
	var flags byte
	if index == authorizationIndex || index == cookieIndex || index == setCookieIndex {
		flags = neverIndexed
	}
	return appendString(appendInteger(block, flags, 4, index), value)
}

func appendString[Text string | []byte](block []byte, text Text) []byte {
	return append(appendInteger(block, 0, 7, len(text)), text...)
}

func appendNumber(block []byte, index int, n int64) []byte {
	var digits [20]byte
	return appendValue(block, index, strconv.AppendInt(digits[:0], n, 10))
}

func appendField(block []byte, name, value string) []byte {
	if index := nameIndexes[name]; index != 0 {
		return appendValue(block, index, value)
	}
	block = appendString(append(block, 0), name)
	written := block[len(block)-len(name):]
	for i, b := range written {
		if 'A' <= b && b <= 'Z' {
			written[i] += 'a' - 'A'
		}
	}
	return appendString(block, value)
}

func appendFields(block []byte, header message.Header) []byte {
	for _, f := range header {
		block = appendField(block, f.Name, f.Value)
	}
	return block
}

func appendRequest(block []byte, h *message.Head, isSecure bool) []byte {
	switch h.Method {
	case "GET":
		block = appendEntry(block, getIndex)
	case "POST":
		block = appendEntry(block, postIndex)
	default:
		block = appendValue(block, getIndex, h.Method)
	}
	if isSecure {
		block = appendEntry(block, httpsIndex)
	} else {
		block = appendEntry(block, httpIndex)
	}
	block = appendValue(block, pathIndex, h.Target)
	block = appendValue(block, authorityIndex, h.Host)
	if h.TakesTrailers {
		block = appendField(block, "te", "trailers")
	}
	return appendRest(block, h)
}

func appendResponse(block []byte, h *message.Head) []byte {
	if h.Status == 200 {
		return appendRest(appendEntry(block, status200Index), h)
	}
	return appendRest(appendNumber(block, status200Index, int64(h.Status)), h)
}

func appendRest(block []byte, h *message.Head) []byte {
	if h.Length != message.Unknown {
		block = appendNumber(block, contentLengthIndex, h.Length)
	}
	return appendFields(block, h.Header)
}

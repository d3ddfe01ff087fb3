// Package coding undoes the Content-Encoding of a body.
package coding

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most that HTTP allows (RFC 9659).
const maxZstdWindow = 8 << 20

// Decoders are costly to make, so they are reused.
var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliReaders = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
	zstdReaders   = sync.Pool{New: func() any {
		// These options are valid.
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return reader
	}}
)

// Decode undoes the encodings that a Content-Encoding header lists, and returns at most limit bytes of the result. Set
// isCut if body is only the start of the response, so that its early end is not an error. An error never quotes an
// unknown encoding, since that is the server's text.
func Decode(body []byte, encodings string, limit int64, isCut bool) ([]byte, error) {
	if len(body) == 0 || encodings == "" {
		return body, nil
	}
	for _, name := range slices.Backward(strings.Split(strings.ToLower(encodings), ",")) {
		name = strings.TrimSpace(name)
		decoded, err := decodeOne(body, name, limit)
		if err == errUnknown {
			return nil, err
		}
		if err != nil && !(isCut && len(decoded) > 0) {
			return nil, fmt.Errorf("it is not valid %s", name)
		}
		body = decoded
	}
	return body, nil
}

var errUnknown = errors.New("its Content-Encoding is none of gzip, deflate, br and zstd")

func decodeOne(body []byte, name string, limit int64) (_ []byte, err error) {
	var decoder io.Reader
	switch encoded := bytes.NewReader(body); name {
	case "", "identity", "none", "utf-8":
		// Browsers ignore the last two, which some servers send by mistake.
		return body, nil
	case "gzip", "x-gzip":
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		decoder, err = reader, reader.Reset(encoded)
	case "deflate":
		decoder, err = zlib.NewReader(encoded)
		if err == zlib.ErrHeader {
			// Some servers leave the wrapper out, and browsers accept that.
			decoder, err = flate.NewReader(bytes.NewReader(body)), nil
		}
	case "br":
		reader := brotliReaders.Get().(*brotli.Reader)
		defer brotliReaders.Put(reader)
		decoder, err = reader, reader.Reset(encoded)
	case "zstd":
		reader := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(reader)
		decoder, err = reader, reader.Reset(encoded)
	default:
		return nil, errUnknown
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(decoder, limit))
}

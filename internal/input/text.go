package input

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewTextReader reads text as UTF-8 with plain line ends, however it was saved.
func NewTextReader(saved io.Reader) io.Reader {
	return transform.NewReader(saved, transform.Chain(unicode.BOMOverride(transform.Nop), new(lineEnds)))
}

// ReadText is ReadFile through NewTextReader.
func ReadText(path string, limit int64) ([]byte, error) { return read(path, limit, NewTextReader) }

// DecodeText is NewTextReader for a file that has been read. path is for errors.
func DecodeText(path string, data []byte) ([]byte, error) {
	text, err := readAll(NewTextReader(bytes.NewReader(data)), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// lineEnds turns CRLF and a lone CR into LF.
type lineEnds struct{ afterCR bool }

func (l *lineEnds) Reset() { l.afterCR = false }

func (l *lineEnds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read < len(src) {
		if l.afterCR && src[read] == '\n' {
			read++
		}
		line, _, hasCR := bytes.Cut(src[read:], []byte("\r"))
		n := copy(dst[written:], line)
		written += n
		read += n
		l.afterCR = false
		if n < len(line) || hasCR && written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		if hasCR {
			dst[written] = '\n'
			written++
			read++
			l.afterCR = true
		}
	}
	return written, read, nil
}

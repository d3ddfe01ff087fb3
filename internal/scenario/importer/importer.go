// Package importer turns other tools' files into scenarios. It expands no real
// variable, runs no command and fetches nothing.
package importer

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
)

// MaxFile bounds all but a log that is a file.
const MaxFile = 512 << 20

// Options steers an import.
type Options struct {
	To      *url.URL // the scenario's base, in place of the file's own
	Hosts   []string // of a HAR, to keep besides the page's own
	Methods []string // of a log; nil for all
}

// Result is a scenario.
type Result struct {
	YAML      []byte
	Variables []string // of the environment, that it needs
	Notes     []string // of what was left out
}

// pair is a header or a field.
type pair struct{ name, value string }

// upload is a part of a multipart body that is a file.
type upload struct{ field, path, name, kind string }

// call is one request. Its texts are plain, but for what marked has made.
type call struct {
	name, method, url string
	headers           []pair
	body              *string
	form, multipart   []pair
	uploads           []upload
	file              string
	user              string // "user:password", for Basic authentication
	kind              string // the Content-Type, unless a header says otherwise
	status            int    // that it is known to get; zero if any success
	weight            float64
	remark            string

	began, ended time.Duration // in a recording
}

// draft is what was found in a file.
type draft struct {
	calls []*call
	// journey says that they are the steps of one flow, and not each a flow.
	journey  bool
	recorded bool // in one browser
	http2    bool
	remarks  []string // for the top of the file
	notes    []string
}

// The marks around the source of a {{value}} in plain text. No file has a use for them.
const markOpen, markClose = "\ue000", "\ue001"

func marked(source string) string { return markOpen + source + markClose }

func withoutMarks(text []byte) []byte {
	plain := make([]byte, 0, len(text))
	for piece := range bytes.SplitSeq(text, []byte(markOpen)) {
		for piece := range bytes.SplitSeq(piece, []byte(markClose)) {
			plain = append(plain, piece...)
		}
	}
	return plain
}

var (
	commandStart = regexp.MustCompile(`(?m)^\s*(\$ |> )?(\w+=\S* +)*(\S*[/\\])?(curl|hey)(\.exe)?\s`)
	openAPIKey   = regexp.MustCompile(`(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:`)
	harStart     = regexp.MustCompile(`^\{\s*"log"\s*:`)
	targetLine   = regexp.MustCompile(`(?m)^\s*[A-Z]+\s+https?://`)
)

// File imports the one at path, whose kind it tells by its content.
func File(path string, options Options) (*Result, error) {
	log := &accesslog.Log{Path: path, Methods: options.Methods}
	if accesslog.IsLog(path) {
		return importLog(log, options)
	}
	data, err := input.ReadFile(path, MaxFile)
	if err != nil {
		return nil, err
	}
	// Only now can we tell what a pipe held.
	log.Open = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	if input.IsPipe(path) && log.Recognized() {
		return importLog(log, options)
	}
	text, err := input.DecodeInPlace(path, data)
	if err != nil {
		return nil, err
	}
	return Text(path, text, options)
}

func importLog(log *accesslog.Log, options Options) (*Result, error) {
	d, err := fromLog(log, options)
	if err != nil {
		return nil, err
	}
	return d.write(options)
}

// Text imports anything but a log. name is for errors.
func Text(name string, text []byte, options Options) (*Result, error) {
	if bytes.Contains(text, []byte(markOpen)) || bytes.Contains(text, []byte(markClose)) {
		text = withoutMarks(text)
	}
	var d *draft
	var err error
	switch start := bytes.TrimSpace(text); {
	case harStart.Match(start):
		d, err = fromHAR(text, options)
	case openAPIKey.Match(start):
		d, err = fromOpenAPI(text, options)
	case bytes.HasPrefix(start, []byte("{")):
		d, err = fromVegetaJSON(string(text))
	case commandStart.Match(text):
		d, err = fromCommands(string(text))
	case targetLine.Match(text):
		d, err = fromVegeta(string(text))
	default:
		err = fmt.Errorf("1: this is none of a curl or hey command, a HAR, an OpenAPI 3 file, vegeta targets or an access log")
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	} else if len(d.calls) == 0 {
		return nil, fmt.Errorf("%s has no HTTP request to import. %s", name, strings.Join(d.notes, " "))
	}
	return d.write(options)
}

func (c *call) header(name string) string {
	if i := slices.IndexFunc(c.headers, func(h pair) bool { return strings.EqualFold(h.name, name) }); i >= 0 {
		return c.headers[i].value
	}
	return ""
}

// add joins a second header of a name to the first.
func (c *call) add(name, value string) {
	i := slices.IndexFunc(c.headers, func(h pair) bool { return strings.EqualFold(h.name, name) })
	switch {
	case i < 0:
		c.headers = append(c.headers, pair{name, value})
	case strings.EqualFold(name, "cookie"):
		c.headers[i].value += "; " + value
	default:
		c.headers[i].value += ", " + value
	}
}

func (c *call) byDefault(name, value string) {
	if c.header(name) == "" {
		c.add(name, value)
	}
}

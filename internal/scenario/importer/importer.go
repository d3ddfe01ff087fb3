// Package importer turns other tools' files, and recordings of traffic, into scenarios.
//
// Each format has a reader, which makes a draft: a list of calls. A recording is then correlated, so that what one
// response gave is saved for the requests that sent it. Last, the draft is aimed at its base, its credentials are moved
// to variables, and it is written as YAML.
//
// An import expands no real variable, runs no command and fetches nothing.
package importer

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
)

// MaxFile bounds all but a log that is a file.
const MaxFile = 512 << 20

// Options steers an import.
type Options struct {
	// To is the scenario's base. Every request goes there, unless its host is among Hosts.
	To *url.URL
	// Site, if not nil, is the site that was recorded. The default is the site of the first request.
	Site *url.URL
	// Requests to Hosts keep their own URLs. A recording's other hosts are left out.
	Hosts   []string
	Methods []string // the methods to take from a log; nil for all
	// Environment is the path of the variables for a Postman collection or a .http file, or empty.
	Environment string
}

// Result is a scenario.
type Result struct {
	YAML      []byte
	Variables []string // the environment variables that the scenario needs
	Notes     []string // notes on what was left out
}

// File imports the one at path, whose kind it tells by its content.
func File(path string, options Options) (*Result, error) {
	log := &accesslog.Log{Path: path, Methods: options.Methods}
	if accesslog.IsLog(path) {
		return importLog(log, options)
	}
	text, err := readFileOrPipe(log)
	if err != nil {
		return nil, err
	}
	if log.Open != nil && log.Recognized() {
		return importLog(log, options)
	}
	return Text(path, text, options)
}

// readFileOrPipe returns the text at the log's path. If that is a pipe, it has the log read what the pipe held, which
// may be gzipped.
func readFileOrPipe(log *accesslog.Log) ([]byte, error) {
	if !input.IsPipe(log.Path) {
		return input.ReadText(log.Path, MaxFile)
	}
	data, err := input.ReadFile(log.Path, MaxFile)
	if err != nil {
		return nil, err
	}
	log.Open = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	return input.DecodeText(log.Path, data)
}

func importLog(log *accesslog.Log, options Options) (*Result, error) {
	d, err := fromLog(log, options)
	if err != nil {
		return nil, err
	}
	return d.finish(options)
}

// Text imports anything but a log. name is the file's.
func Text(name string, text []byte, options Options) (*Result, error) {
	if bytes.Contains(text, []byte(markOpen)) || bytes.Contains(text, []byte(markClose)) {
		text = []byte(withoutMarks(string(text)))
	}
	d, err := read(name, text, options)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if len(d.calls) == 0 {
		return nil, fmt.Errorf("%s has no HTTP request to import. %s", name, strings.Join(d.notes, " "))
	}
	return d.finish(options)
}

func (d *draft) finish(options Options) (*Result, error) {
	for _, c := range d.allCalls() {
		c.normalize()
	}
	base, err := d.aim(options)
	if err != nil {
		return nil, err
	}
	d.dropUnsentHeaders()
	return d.write(base)
}

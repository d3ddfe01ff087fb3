package config

import (
	"errors"
	"math"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/units"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

var variable, bareVariable = regexp.MustCompile(`\$\{\w+\}`), regexp.MustCompile(`^\$\(?\w+\)?$`)

// text has each ${NAME} filled in from the environment.
func (r *reader) text(n *yaml.Node) string {
	if strings.Contains(variable.ReplaceAllString(r.Text(n), ""), "${") {
		r.Fail(n, "a variable is written ${NAME}, with no default")
	}
	return strings.TrimSpace(variable.ReplaceAllStringFunc(r.Text(n), func(reference string) string {
		value, set := os.LookupEnv(strings.Trim(reference, "${}"))
		if !set {
			r.Fail(n, "the environment has no %s", strings.Trim(reference, "${}"))
		}
		return value
	}))
}

// Word is yamlfile's, with variables filled in.
func (r *reader) Word(n *yaml.Node, choices ...string) string {
	return r.Reader.Word(r.expanded(n), choices...)
}

// Flag is yamlfile's, with variables filled in.
func (r *reader) Flag(n *yaml.Node, byDefault bool) bool {
	return r.Reader.Flag(r.expanded(n), byDefault)
}

func (r *reader) expanded(n *yaml.Node) *yaml.Node {
	if n == nil {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: r.text(n), Line: n.Line, Column: n.Column}
}

func value[T any](r *reader, n *yaml.Node, byDefault T, parse func(string) (T, error)) T {
	if text := r.text(n); n != nil && r.Err == nil {
		if parsed, err := parse(text); r.Check(n, err) {
			return parsed
		}
	}
	return byDefault
}

// need fails if the key is missing, or has nothing in it.
func (r *reader) need(m yamlfile.Mapping, key string) *yaml.Node {
	n := m.Values[key]
	if n == nil {
		r.Fail(m.Node, "the key %s is missing here", key)
	} else if yamlfile.IsNull(n) ||
		len(n.Content) == 0 && r.Err == nil && (n.Kind != yaml.ScalarNode || r.text(n) == "") {
		r.Fail(m.Keys[key], "%s is empty", key)
	}
	return n
}

// filled is for the keys of guards, which a value left empty would turn off.
func (r *reader) filled(m yamlfile.Mapping, keys ...string) {
	for _, key := range keys {
		if m.Keys[key] != nil {
			r.need(m, key)
		}
	}
}

// reference is the name of something that the file has defined.
func (r *reader) reference(n *yaml.Node, what string, defined []string) string {
	name := r.text(n)
	if n != nil && !slices.Contains(defined, name) {
		r.Fail(n, "there is no %q under %s%s", name, what, input.Suggest(name, defined))
	}
	return name
}

func (r *reader) name(e yamlfile.Entry) string {
	if !http1.IsToken(e.Key.Value) {
		r.Fail(e.Key, "a name has letters, digits, dots, dashes and underscores")
	}
	return e.Key.Value
}

func (r *reader) secret(n *yaml.Node) string {
	const minSecretBytes = 16
	secret := r.text(n)
	if bareVariable.MatchString(r.Text(n)) {
		r.Fail(n, "a variable is written ${NAME}, with braces")
	} else if n != nil && len(secret) < minSecretBytes {
		r.Fail(n, "a secret has at least %d characters", minSecretBytes)
	}
	return secret
}

// file is the text of the one that n names.
func (r *reader) file(n *yaml.Node) string {
	if n == nil || r.Err != nil {
		return ""
	} else if strings.Contains(r.text(n), "-----BEGIN") {
		r.Fail(n, "write the path of a file here, not what is in it")
	}
	text, err := input.ReadText(r.path(n), maxFile)
	r.Check(n, err)
	return string(text)
}

func (r *reader) outputPath(n *yaml.Node) string {
	path := r.path(n)
	if path != "" {
		_, err := os.Stat(filepath.Dir(path))
		r.Check(n, err)
	}
	return path
}

func (r *reader) duration(n *yaml.Node, byDefault time.Duration) time.Duration {
	return value(r, n, byDefault, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(squeeze(text))
		if err != nil || d < time.Millisecond || d > 365*24*time.Hour {
			return 0, errors.New("write a time with its unit, such as 500ms, 30s or 2h, from 1ms to a year")
		}
		return d, nil
	})
}

// durationOrNone also takes zero.
func (r *reader) durationOrNone(n *yaml.Node, byDefault time.Duration) time.Duration {
	if d, err := time.ParseDuration(r.text(n)); err == nil && d == 0 {
		return 0
	}
	return r.duration(n, byDefault)
}

func squeeze(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }

func countFrom(minCount, maxCount int) func(string) (int, error) {
	return func(text string) (int, error) { return units.ParseCount(text, minCount, maxCount) }
}

func sizeFrom(minBytes, maxBytes int64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		bytes, err := units.ParseSize(text)
		if err != nil || bytes < float64(minBytes) || bytes > float64(maxBytes) {
			return 0, units.Advise(err, "write a size such as 64KiB or 10MB, from %d to %d bytes", minBytes, maxBytes)
		}
		return int64(bytes), nil
	}
}

func parseBodySize(text string) (int64, error) {
	if squeeze(text) == "none" {
		return math.MaxInt64, nil
	}
	return sizeFrom(1, 1<<50)(text)
}

// parsePercent reads the value of a key named percent, which needs no sign. It returns a fraction.
func parsePercent(text string) (float64, error) {
	return units.ParseShare(strings.TrimSuffix(text, "%") + "%")
}

// parseObjective reads the share of requests that should be good. A bare number over 1 can only be a percentage.
// Any other, such as 0.999, is ambiguous.
func parseObjective(text string) (float64, error) {
	if number, err := units.ParseNumber(text); err == nil && number > 1 {
		text += "%"
	}
	share, err := units.ParsePercent(text)
	if err != nil || share > 1 {
		return 0, units.Advise(err, "write a percentage from 0%% to 100%%, such as 99.9%%")
	}
	return share, nil
}

var noPrefix netip.Prefix

func parsePrefix(text string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix, nil
	}
	return noPrefix, errors.New("write an address or a range, such as 10.0.0.0/8")
}

func parseWebURL(text string) (string, error) {
	u, err := url.Parse(text)
	isWebURL := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWebURL || u.Host == "" {
		return "", errors.New("write a URL that starts with http:// or https://")
	}
	return text, nil
}

func parseKey(text string) (Key, error) {
	source, name, _ := strings.Cut(text, ":")
	k := Key{Source(squeeze(source)), strings.TrimSpace(name)}
	isUnnamedSource := (k.Source == Address || k.Source == Path) && k.Name == ""
	isNamedField := (k.Source == Header || k.Source == Cookie) && http1.IsToken(k.Name)
	isClaim := k.Source == Claim && k.Name != ""
	if isUnnamedSource || isNamedField || isClaim {
		return k, nil
	}
	return k, errors.New("write address, path, header:NAME, cookie:NAME or claim:NAME")
}

func parseRate(text string) (units.Rate, error) {
	const slowest, fastest = 1.0 / 86_400, 1e6
	rate, err := units.ParseRate(text)
	if err != nil || rate.PerSecond() < slowest || rate.PerSecond() > fastest {
		const advice = "write a rate such as 100/s, 30/m or 1000/h, from one a day to a million a second"
		return units.Rate{}, units.Advise(err, advice)
	}
	return rate, nil
}

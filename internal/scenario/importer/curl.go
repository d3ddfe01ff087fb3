package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
)

// maxInlined bounds a file that curl would change or join to more, and whose content therefore goes in the scenario.
const maxInlined = 4 << 20

// curlReader reads the curl commands of one file.
type curlReader struct {
	draft *draft
	// isAimed says that --to decides where to connect.
	isAimed bool
	// jars are the files that earlier commands kept their cookies in.
	jars []string
}

// curlCommand is the options of one command, up to any --next.
type curlCommand struct {
	call
	urls, query, uploads []string
	data                 []curlData
	// removed has the headers that -H turns off, and defaults those that other options set unless -H does.
	removed  []string
	defaults call
	switches map[string]bool
	proxy    struct{ url, user, except string }
}

// curlData is a piece of a body: text, or a file to send as it is.
type curlData struct {
	text, path string
	isJSON     bool
}

func (r *curlReader) read(words []string) error {
	options, err := curlOptions(words)
	if err != nil {
		return err
	}
	for _, o := range options {
		if o.name == "cookie-jar" {
			r.jars = append(r.jars, o.value)
		}
	}
	for len(options) > 0 {
		end := slices.IndexFunc(options, named("next"))
		if end < 0 {
			end = len(options)
		}
		c := &curlCommand{call: call{weight: 1}, switches: map[string]bool{}}
		for _, o := range options[:end] {
			if err := r.take(c, o); err != nil {
				return err
			}
		}
		if len(c.urls) > 1 && slices.ContainsFunc(c.urls, isOneMark) {
			return errors.New("a variable whose value the file does not give stands alone, so it may be an option or a URL; write it out")
		}
		if err := r.add(c); err != nil {
			return err
		}
		options = options[min(end+1, len(options)):]
	}
	return nil
}

func (r *curlReader) take(c *curlCommand, o pair) (err error) {
	switch o.name {
	case "url":
		c.urls = append(c.urls, o.value)
	case "request":
		if hasMark(o.value) {
			return errors.New("the method is a variable whose value the file does not give; write it out")
		}
		c.method = o.value
		if c.method != strings.ToUpper(c.method) {
			r.draft.note("The method is sent in capitals.")
			c.method = strings.ToUpper(c.method)
		}
	case "header":
		return c.addHeaders(o.value)
	case "user-agent":
		c.setDefault("User-Agent", o.value)
	case "referer":
		c.setDefault("Referer", strings.TrimSuffix(o.value, ";auto"))
	case "range":
		if !strings.Contains(o.value, "-") {
			o.value += "-"
		}
		c.setDefault("Range", "bytes="+o.value)
	case "oauth2-bearer":
		c.setDefault("Authorization", "Bearer "+o.value)
	case "compressed":
		c.setDefault("Accept-Encoding", "deflate, gzip, br, zstd")
	case "cookie":
		return r.takeCookies(c, o.value)
	case "user":
		c.user = o.value
	case "json", "data", "data-ascii", "data-binary", "data-raw", "data-urlencode":
		return c.addData(o)
	case "url-query":
		text, isRaw := strings.CutPrefix(o.value, "+")
		if !isRaw {
			text, err = encodeArgument(text)
		}
		c.query = append(c.query, text)
	case "upload-file":
		c.uploads = append(c.uploads, o.value)
	case "form", "form-string":
		return c.addPart(o)
	case "proxy":
		c.proxy.url = o.value
	case "proxy-user":
		c.proxy.user = o.value
	case "noproxy":
		c.proxy.except = o.value
	case "resolve", "unix-socket", "connect-to":
		return r.takeDestination(o)
	default:
		name, isOff := strings.CutPrefix(o.name, "no-")
		c.switches[name] = !isOff
		if o.name == "no-compressed" {
			c.setDefault("Accept-Encoding", "")
		}
		if slices.Contains(runValues, o.name) || slices.Contains(runSwitches, o.name) {
			r.draft.note("Pass --" + o.name + " to brunt run, as you did to curl.")
		}
	}
	return err
}

// setDefault takes an empty value for no such header.
func (c *curlCommand) setDefault(name, value string) {
	c.defaults.remove(name)
	if value != "" {
		c.defaults.add(name, value)
	}
}

func (c *curlCommand) addHeaders(argument string) error {
	lines := []string{argument}
	if path, isFile := strings.CutPrefix(argument, "@"); isFile {
		content, err := readInlined(path)
		if err != nil {
			return err
		}
		lines = strings.FieldsFunc(content, func(r rune) bool { return r == '\r' || r == '\n' })
	}
	for _, line := range lines {
		if name, isOff := strings.CutSuffix(strings.TrimSpace(line), ":"); isOff && !strings.Contains(name, ":") {
			c.removed = append(c.removed, name)
		} else if err := c.addLine(line); err != nil {
			return err
		}
	}
	return nil
}

func (r *curlReader) takeCookies(c *curlCommand, argument string) error {
	switch {
	case strings.ContainsAny(argument, "="+markOpen):
		c.add("Cookie", argument)
	case argument != "" && !slices.Contains(r.jars, argument):
		return errors.New("a file of cookies can't be imported; give -b the cookies themselves, or add the command that logs in, with -c")
	}
	return nil
}

// takeDestination is for an option that has curl connect elsewhere than to the URL's host.
func (r *curlReader) takeDestination(o pair) error {
	switch {
	case r.isAimed:
		r.draft.note("--to takes the place of curl's --" + o.name + ".")
	case o.name == "resolve" && !strings.HasPrefix(o.value, "*"):
		if !slices.Contains(r.draft.resolved, o.value) {
			r.draft.resolved = append(r.draft.resolved, o.value)
		}
	case o.name == "unix-socket":
		return errors.New("a scenario can't name a Unix socket; import the command without --unix-socket, and pass that to brunt run")
	default:
		return fmt.Errorf("curl's --%s can't be imported; say where the load goes with --to", o.name)
	}
	return nil
}

func readInlined(path string) (string, error) {
	if path == "-" || hasMark(path) {
		return "", errors.New("what curl reads from the standard input, or from a file that a variable names, can't be imported")
	}
	content, err := input.ReadFile(path, maxInlined)
	if err != nil {
		return "", fmt.Errorf("the command needs a file's content: %w", err)
	}
	return withoutMarksIfText(string(content)), nil
}

func (c *curlCommand) addData(o pair) (err error) {
	piece := curlData{text: o.value, isJSON: o.name == "json"}
	path, isFile := strings.CutPrefix(o.value, "@")
	switch {
	case o.name == "data-urlencode":
		piece.text, err = encodeArgument(o.value)
	case !isFile || o.name == "data-raw":
	case o.name == "json" || o.name == "data-binary":
		piece.text, piece.path = "", path
	default:
		piece.text, err = readInlined(path)
		piece.text = strings.NewReplacer("\r", "", "\n", "").Replace(piece.text)
	}
	c.data = append(c.data, piece)
	return err
}

// encodeArgument takes one of content, =content, name=content, @file and name@file.
func encodeArgument(argument string) (_ string, err error) {
	name, content, hasName := strings.Cut(argument, "=")
	if !hasName {
		var path string
		var isFile bool
		name, path, isFile = strings.Cut(argument, "@")
		if isFile {
			content, err = readInlined(path)
		} else {
			name, content = "", argument
		}
	}
	content = escapeText(content, url.QueryEscape)
	if name == "" {
		return content, err
	}
	return name + "=" + content, err
}

// joinData reads any files, since their content goes with more.
func (c *curlCommand) joinData() (string, error) {
	var joined string
	for _, piece := range c.data {
		if piece.path != "" {
			var err error
			piece.text, err = readInlined(piece.path)
			if err != nil {
				return "", err
			}
		}
		if joined != "" && !piece.isJSON {
			joined += "&"
		}
		joined += piece.text
	}
	return joined, nil
}

// settleBody gives the call its body or query, and the method and headers that go with that.
func (c *curlCommand) settleBody() error {
	kinds := slices.DeleteFunc([]bool{c.data != nil, c.parts != nil, c.uploads != nil}, func(has bool) bool {
		return !has
	})
	if len(kinds) > 1 {
		return errors.New("curl takes only one of -d, -F and -T")
	}
	isOneFile := len(c.data) == 1 && c.data[0].path != "" && c.data[0].path != "-" && !c.switches["get"]
	if isOneFile {
		c.file = c.data[0].path
	} else if c.data != nil {
		text, err := c.joinData()
		if err != nil {
			return err
		}
		if c.switches["get"] {
			c.query = append(c.query, text)
		} else {
			c.body = &text
		}
	}

	hasBody := c.body != nil || c.file != ""
	if slices.ContainsFunc(c.data, func(piece curlData) bool { return piece.isJSON }) {
		c.defaults.byDefault("Content-Type", jsonType)
		c.defaults.byDefault("Accept", jsonType)
	} else if hasBody {
		c.defaults.byDefault("Content-Type", formType)
	}
	switch {
	case c.method != "":
	case c.switches["head"]:
		c.method = "HEAD"
	case c.uploads != nil:
		c.method = "PUT"
	case hasBody || c.parts != nil:
		c.method = "POST"
	}
	return nil
}

// add makes a call of each of the command's URLs.
func (r *curlReader) add(c *curlCommand) error {
	if len(c.urls) == 0 {
		return errors.New("the curl command has no URL")
	}
	if err := cmp.Or(c.settleBody(), r.takeProxy(c)); err != nil {
		return err
	}
	for _, h := range c.defaults.headers {
		if !slices.ContainsFunc(c.removed, func(name string) bool { return named(name)(h) }) {
			c.byDefault(h.name, h.value)
		}
	}
	if slices.ContainsFunc(c.removed, func(name string) bool { return strings.EqualFold(name, "User-Agent") }) {
		r.draft.note("brunt always sends a User-Agent.")
	}
	c.follow = c.switches["location"]
	c.http2 = c.switches["http2-prior-knowledge"]
	c.prefersHTTP2 = c.switches["http2"] && !c.switches["http1.1"]
	if c.uploads != nil && (len(c.uploads) != len(c.urls) || slices.ContainsFunc(c.uploads, isUnusualUpload)) {
		return errors.New("-T can be imported only with one plain file's name for each URL")
	}
	for i, pattern := range c.urls {
		addresses := []string{pattern}
		if !c.switches["globoff"] {
			var err error
			addresses, err = expandGlob(pattern)
			if err != nil {
				return err
			}
		}
		for _, address := range addresses {
			next, err := c.callTo(address, i)
			if err != nil {
				return err
			}
			r.draft.calls = append(r.draft.calls, next)
		}
	}
	return nil
}

func isUnusualUpload(path string) bool {
	return path == "-" || path == "." || strings.ContainsAny(path, "{[")
}

// callTo takes an address that the command's nth URL stands for.
func (c *curlCommand) callTo(address string, nth int) (*call, error) {
	next := c.call
	next.headers, next.parts = slices.Clone(c.headers), slices.Clone(c.parts)
	address, _, _ = strings.Cut(withScheme(address), "#")
	if !site.MatchString(address) && !strings.HasPrefix(address, markOpen) {
		return nil, errors.New("only http and https URLs can be imported")
	}
	origin := originOf(address)
	path, query, hasQuery := strings.Cut(address[len(origin):], "?")
	if !c.switches["path-as-is"] && origin != "" {
		path = withoutDotSegments(path)
	}
	if c.uploads != nil {
		next.file = c.uploads[nth]
		next.byDefault("Content-Type", "application/octet-stream")
		if path == "" || strings.HasSuffix(path, "/") {
			path = cmp.Or(path, "/") + escapeText(filepath.Base(next.file), url.PathEscape)
		}
	}
	next.url = origin + path
	if hasQuery {
		next.url += "?" + query
	}
	for _, text := range c.query {
		next.addQuery(text)
	}
	return &next, nil
}

// withoutDotSegments resolves . and .. and keeps the rest as it is (RFC 3986, section 5.2.4).
func withoutDotSegments(path string) string {
	var kept []string
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if segment == ".." && len(kept) > 1 {
			kept = kept[:len(kept)-1]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return strings.Join(kept, "/")
}

// takeProxy refuses commands that differ in their proxies, since a scenario has one for all its steps.
func (r *curlReader) takeProxy(c *curlCommand) error {
	address := ""
	if c.proxy.url != "" && c.proxy.except != "*" {
		address = withScheme(c.proxy.url)
		if c.proxy.except != "" {
			return errors.New("curl's --noproxy can't be imported beside --proxy")
		}
	}
	if m := site.FindStringSubmatch(address); m != nil && m[1] == "http://" {
		host := m[3]
		if (&url.URL{Host: host}).Port() == "" && !hasMark(host) {
			host += ":1080" // which is curl's default
		}
		address = m[1] + strings.TrimPrefix(cmp.Or(c.proxy.user, m[2])+"@", "@") + host
	} else if address != "" && !hasMark(address) {
		return errors.New("only a proxy of plain HTTP can be imported")
	}
	if len(r.draft.calls) > 0 && address != r.draft.proxy {
		return errors.New("a scenario has one proxy for all its steps, and these commands differ")
	}
	r.draft.proxy = address
	return nil
}

package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/shell"
)

var (
	httpVariable = regexp.MustCompile(`^@([\w.-]+)\s*=\s*(.*)$`)
	// httpSetting finds a comment such as "# @name login".
	httpSetting      = regexp.MustCompile(`^(?:#|//)\s*@([\w-]+)[\s=]*(.*)$`)
	httpRequestLine  = regexp.MustCompile(`^(?:([A-Za-z]+)\s+)?((?:https?://|/|\{\{|[\w-]+[.:]|localhost).*?)(?:\s+HTTP/([\d.]+)( \(Prior Knowledge\))?)?$`)
	httpMethodAndURL = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) +(https?://|\{\{)`)
	// httpContinuation finds a line that goes on with the URL.
	httpContinuation = regexp.MustCompile(`^\s*[?&]|^\s+/[^/]`)
	httpScript       = regexp.MustCompile(`(?ms)^[<>] +\{%.*?%\}[ \t]*$`)
	// httpAfterBody finds a line that names a script's file, or one that a response is saved in or compared with.
	httpAfterBody = regexp.MustCompile(`(?m)^(>>?!? |<> ).*$`)
	httpFileLine  = regexp.MustCompile(`^<(@\w*)? +(.+)$`)
	// earlierResponse finds a variable such as login.response.body.$.token.
	earlierResponse = regexp.MustCompile(`^([\w-]+)\.response\.(body|headers)\.(.+)$`)
)

// httpFileReader reads the files of VS Code's REST Client and of JetBrains' HTTP client.
type httpFileReader struct {
	*variables
	folder string
	named  map[string]*call
}

func fromHTTPFile(name, text string, options Options) (*draft, error) {
	d := &draft{journey: true}
	r := &httpFileReader{variables: newVariables(d), folder: filepath.Dir(name), named: map[string]*call{}}
	r.other = r.responseValue
	if err := r.readEnvironment(options.Environment); err != nil {
		return nil, err
	}
	// A variable may be defined below the requests that use it.
	lines := strings.Split(text, "\n")
	for _, line := range lines {
		if m := httpVariable.FindStringSubmatch(strings.TrimSpace(line)); m != nil && r.values[m[1]] == "" {
			r.values[m[1]] = m[2]
		}
	}
	for start := 0; start < len(lines); {
		end := start + 1
		for end < len(lines) && !startsRequest(lines[start:end], lines[end]) {
			end++
		}
		if at, err := r.readRequest(lines[start:end]); err != nil {
			return nil, fmt.Errorf("%d: %w", start+at+1, err)
		}
		start = end
	}
	d.splitWrittenLogin()
	return d, nil
}

// startsRequest reports whether a line is a separator, or a request that lacks the one before it.
func startsRequest(before []string, line string) bool {
	if strings.HasPrefix(line, "###") {
		return true
	}
	followsBlank := strings.TrimSpace(before[len(before)-1]) == ""
	return followsBlank && httpMethodAndURL.MatchString(line) &&
		slices.ContainsFunc(before, httpMethodAndURL.MatchString)
}

// readCurl takes a request that is written as a command.
func (r *httpFileReader) readCurl(lines []string) error {
	commands, err := shell.ReadScript(r.resolve(strings.Join(lines, "\n")),
		[]string{"curl"}, r.secretNames.shellVariable)
	if err != nil {
		return err
	}
	// The lines of this file are not those of the command.
	for _, command := range commands {
		if command.Runs != shell.Once {
			return errors.New("a command depends on a condition or a loop; give each request a block of its own")
		}
		if err := (&curlReader{draft: r.draft}).read(command.Args); err != nil {
			return err
		}
	}
	return nil
}

// responseValue has an earlier, named request save a part of its response.
func (r *httpFileReader) responseValue(name string) string {
	m := earlierResponse.FindStringSubmatch(name)
	if m == nil || r.named[m[1]] == nil {
		return ""
	}
	from := pair{"header", m[3]}
	if m[2] == "body" {
		from = pair{"json", "$." + strings.TrimPrefix(strings.TrimPrefix(m[3], "$"), ".")}
		from.value = strings.Replace(strings.TrimSuffix(from.value, ".*"), "$.[", "$[", 1)
	}
	return marked(r.named[m[1]].addSave(m[1]+" "+m[3], from))
}

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}

// joinRequestLine adds the lines that continue the one at start, and returns the index of the last.
func (r *httpFileReader) joinRequestLine(lines []string, start int) (line string, last int) {
	var version string
	for at := start; at < len(lines); at++ {
		text := strings.TrimSpace(lines[at])
		if at > start && isComment(text) {
			continue
		}
		if at > start && !httpContinuation.MatchString(lines[at]) {
			break
		}
		text, comment, _ := strings.Cut(text, " #")
		if comment != "" && comment[0] != ' ' {
			r.draft.note("In a URL, # begins a fragment or a comment, which is not sent. To send the character, write %23.")
		}
		if i := strings.LastIndex(text, " HTTP/"); i >= 0 {
			text, version = text[:i], text[i:]
		}
		line += strings.TrimSpace(text)
		last = at
	}
	return line + version, last
}

// readRequest takes the lines from one separator to the next. With an error, it returns the index of the line.
func (r *httpFileReader) readRequest(lines []string) (at int, err error) {
	c := &call{weight: 1, follow: true}
	at = r.readPreamble(c, lines)
	if at == len(lines) {
		return at, nil
	}
	if strings.HasPrefix(lines[at], "curl ") {
		return at, r.readCurl(lines[at:])
	}
	start := at
	requestLine, at := r.joinRequestLine(lines, at)
	m := httpRequestLine.FindStringSubmatch(strings.TrimSpace(requestLine))
	if m == nil {
		return at, errors.New("a request of a .http file starts with a method and a URL")
	}
	c.method, c.url = strings.ToUpper(m[1]), m[2]
	c.prefersHTTP2, c.http2 = strings.HasPrefix(m[3], "2"), m[4] != ""
	if c.method == "WEBSOCKET" || c.method == "GRPC" {
		return at, fmt.Errorf("a %s request can't be imported; see docs/protocols.md", c.method)
	}
	for at++; at < len(lines) && strings.TrimSpace(lines[at]) != "" && !strings.HasPrefix(lines[at], "> "); at++ {
		line := strings.TrimSpace(lines[at])
		if isComment(line) {
			continue
		}
		if err := c.addLine(r.resolve(line)); err != nil {
			return at, err
		}
	}
	if err := r.settleAddress(c); err != nil {
		return start, err
	}
	if err := c.takePlainBasic(); err != nil {
		return start, err
	}
	if err := r.readBody(c, strings.Join(lines[at:], "\n")); err != nil {
		return at, err
	}
	r.draft.calls = append(r.draft.calls, c)
	return at, nil
}

// readPreamble returns the index of the request line, or the number of lines if there is none.
func (r *httpFileReader) readPreamble(c *call, lines []string) int {
	inScript := false
	for at, line := range lines {
		line = strings.TrimSpace(line)
		variable, setting := httpVariable.FindStringSubmatch(line), httpSetting.FindStringSubmatch(line)
		switch {
		case inScript || strings.HasPrefix(line, "< "):
			inScript = (inScript || strings.Contains(line, "{%")) && !strings.Contains(line, "%}")
			r.draft.note("Scripts that run before a request are left out. Check what they set.")
		case variable != nil:
			r.values[variable[1]] = variable[2]
		case setting != nil && setting[1] == "name":
			c.name, r.named[setting[2]] = setting[2], c
		case setting != nil && setting[1] == "no-redirect":
			c.follow = false
		case strings.HasPrefix(line, "###"):
			c.name = strings.Trim(line, "# ")
		case line != "" && !isComment(line):
			return at
		}
	}
	return len(lines)
}

func (r *httpFileReader) settleAddress(c *call) error {
	c.url = r.resolve(c.url)
	if strings.HasPrefix(c.url, "/") {
		host := c.header("Host")
		if host == "" {
			return errors.New("the request has a path, and no Host header")
		}
		c.url = host + c.url
		if strings.HasSuffix(host, ":443") {
			c.url = "https://" + c.url
		}
		c.remove("Host")
	}
	c.url = withScheme(c.url)
	return nil
}

// takePlainBasic reads "Basic USER PASSWORD" and "Basic USER:PASSWORD", which these clients encode for themselves.
func (c *call) takePlainBasic() error {
	scheme, rest, _ := strings.Cut(c.header("Authorization"), " ")
	words := markOrWord.FindAllString(rest, -1)
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "basic" && (len(words) == 2 || strings.Contains(rest, ":")):
		c.user = strings.Join(words, ":")
		c.remove("Authorization")
	case (scheme == "digest" || scheme == "ntlm" || scheme == "aws" || scheme == "cognito") &&
		!strings.Contains(rest, "="):
		return fmt.Errorf("authentication of the type %q can't be imported", scheme)
	}
	return nil
}

var markOrWord = regexp.MustCompile("(" + markOpen + "[^" + markClose + "]*" + markClose + `|\S)+`)

func (r *httpFileReader) readBody(c *call, text string) error {
	scripts := strings.Join(httpScript.FindAllString(text, -1), "\n")
	text = httpScript.ReplaceAllString(text, "")
	if strings.Contains("\n"+text, "\n> ") {
		r.draft.note("Scripts in files of their own are left out. Check what they set.")
	}
	lines := strings.Split(strings.TrimSpace(httpAfterBody.ReplaceAllString(text, "")), "\n")
	// Comments and variables after a body belong to the next request.
	for len(lines) > 0 {
		last := strings.TrimSpace(lines[len(lines)-1])
		if last != "" && !isComment(last) && !httpVariable.MatchString(last) {
			break
		}
		lines = lines[:len(lines)-1]
	}
	err := r.setBody(c, lines)
	r.readScript(c, strings.ReplaceAll(scripts, "%}", "\n"))
	return err
}

func (r *httpFileReader) setBody(c *call, lines []string) error {
	contentType := strings.ToLower(c.header("Content-Type"))
	isGraphQL := c.method == "GRAPHQL" || strings.EqualFold(c.header("X-Request-Type"), "GraphQL")
	text := strings.Join(lines, "\n")
	switch file := httpFileLine.FindStringSubmatch(text); {
	case len(lines) == 0:
	case file != nil && file[1] == "":
		c.file = r.path(file[2])
	case file != nil:
		content, err := readInlined(r.path(file[2]))
		c.setWrittenBody(r.resolve(content))
		return err
	case isGraphQL:
		query, variables := text, "{}"
		if at := strings.LastIndex(text, "\n\n{"); at > 0 {
			query, variables = text[:at], text[at:]
		}
		c.method = "POST"
		c.remove("X-Request-Type")
		c.byDefault("Content-Type", jsonType)
		c.setWrittenBody(`{"query":` + quoteJSON(r.resolve(query)) + `,"variables":` + r.resolve(variables) + "}")
	case strings.HasPrefix(contentType, "multipart/"):
		return r.setMultipartBody(c, lines)
	case strings.Contains(contentType, formType):
		c.body = new(r.resolve(formLineBreak.ReplaceAllString(text, "$1")))
	default:
		c.setWrittenBody(r.resolve(text))
	}
	return nil
}

// formLineBreak finds the spaces and line breaks that these clients allow around a form's separators.
var formLineBreak = regexp.MustCompile(`\s*([&=])\s*`)

func (r *httpFileReader) path(name string) string {
	name = r.resolve(strings.TrimSpace(name))
	if filepath.IsAbs(name) || strings.HasPrefix(name, markOpen) {
		return name
	}
	return filepath.Join(r.folder, name)
}

// setMultipartBody takes one that is written out, in which a part may name a file.
func (r *httpFileReader) setMultipartBody(c *call, lines []string) error {
	c.setRecordedBody(strings.Join(lines, "\r\n") + "\r\n")
	if c.parts == nil {
		return errors.New("the body is not multipart/form-data with the boundary that its Content-Type names")
	}
	for i := range c.parts {
		p := &c.parts[i]
		p.text = strings.TrimRight(p.text, "\r\n")
		file := httpFileLine.FindStringSubmatch(p.text)
		if file == nil {
			p.text = r.resolve(p.text)
			continue
		}
		p.path, p.text = r.path(file[2]), ""
		p.fileName = cmp.Or(p.fileName, new(filepath.Base(p.path)))
	}
	return nil
}

package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/units"
)

var (
	prompt      = regexp.MustCompile(`(?m)^\$ (curl|hey)\b`)
	windowsForm = regexp.MustCompile(`^[^']*?\s\^["\n]`)
)

// fromCommands reads curl and hey commands, as for a POSIX shell or for cmd.exe.
func fromCommands(text string) (*draft, error) {
	commands, err := splitWindows(text), error(nil)
	if !windowsForm.MatchString(text) {
		commands, err = shell.SplitAll(prompt.ReplaceAllString(text, "$1"), func(name string) string { return marked("env." + name) })
	}
	d := &draft{journey: true}
	for i := 0; err == nil && i < len(commands); i++ {
		switch c := commands[i]; strings.TrimSuffix(path.Base(strings.ReplaceAll(c.Args[0], `\`, "/")), ".exe") {
		case "curl":
			err = d.addCurl(c.Args[1:])
		case "hey":
			err = d.addHey(c.Args[1:])
		}
		if err != nil {
			err = fmt.Errorf("%d: %w", commands[i].Line, err)
		}
	}
	return d, err
}

// splitWindows undoes cmd.exe's carets, and then the quoting that programs undo themselves.
func splitWindows(text string) (commands []shell.Command) {
	var word strings.Builder
	var inWord, quoted bool
	current, line := shell.Command{Line: 1}, 1
	endWord := func() {
		if inWord {
			current.Args = append(current.Args, word.String())
		}
		word.Reset()
		inWord = false
	}
	for i := 0; i <= len(text); i++ {
		c, escaped := append([]byte(text[i:min(i+1, len(text))]), '\n')[0], false
		if strings.HasPrefix(text[i:], "^\n\n") && quoted { // a line break within a value
			c, i, line, escaped = '\n', i+2, line+2, true
		} else if strings.HasPrefix(text[i:], "^\n") {
			i, line = i+1, line+1
			continue
		} else if c == '^' && i+1 < len(text) {
			i, c, escaped = i+1, text[i+1], true
		}
		next := strings.TrimPrefix(text[min(i+1, len(text)):], "^")
		switch {
		case c == '\\' && quoted && next != "" && (next[0] == '"' || next[0] == '\\'):
			word.WriteByte(next[0])
			i = len(text) - len(next)
		case c == '"':
			quoted, inWord = !quoted, true
		case (c == '\n' || c == '&' && !quoted) && !escaped:
			if endWord(); current.Args != nil {
				commands = append(commands, current)
			}
			line += strings.Count(string(c), "\n")
			current, quoted = shell.Command{Line: line}, false
		case (c == ' ' || c == '\t') && !quoted:
			endWord()
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	return commands
}

var (
	curlLetters = map[byte]string{
		'X': "request", 'H': "header", 'd': "data", 'F': "form", 'u': "user", 'b': "cookie", 'A': "user-agent", 'e': "referer", 'T': "upload-file", 'G': "get", 'I': "head",
		'k': "insecure", 'L': "location", 'o': "output", 'm': "max-time", 'w': "write-out", 'x': "proxy", 'c': "cookie-jar", 'D': "dump-header", 'E': "cert", 'r': "range", 'K': "config",
	}
	curlValued = strings.Fields(`request header data data-raw data-binary data-ascii data-urlencode json form form-string user cookie user-agent referer upload-file
		url url-query oauth2-bearer output max-time connect-timeout write-out proxy proxy-user cookie-jar dump-header cert key cacert capath range config resolve
		connect-to unix-socket retry retry-delay retry-max-time max-redirs limit-rate interface stderr trace trace-ascii aws-sigv4 noproxy ciphers tls-max`)
	// curlForRun are the options that are flags of brunt run, and no part of a scenario.
	curlForRun = strings.Fields("insecure cert key cacert resolve unix-socket")
)

// curlOptions gives each option its long name. A URL's is "url".
func curlOptions(words []string) (options []pair, err error) {
	for i := 0; i < len(words); i++ {
		take := func(name, attached string) {
			if attached == "" && slices.Contains(curlValued, name) {
				if i++; i == len(words) {
					err = fmt.Errorf("curl's --%s needs a value", name)
					return
				}
				attached = words[i]
			}
			options = append(options, pair{name, attached})
		}
		switch word := words[i]; {
		case strings.HasPrefix(word, "--"):
			name, value, _ := strings.Cut(word[2:], "=")
			take(name, value)
		case strings.HasPrefix(word, "-"):
			for j := 1; j < len(word); j++ {
				if name := curlLetters[word[j]]; slices.Contains(curlValued, name) {
					take(name, word[j+1:])
					break
				} else {
					take(name, "")
				}
			}
		default:
			options = append(options, pair{"url", word})
		}
	}
	return options, err
}

func (d *draft) addCurl(words []string) error {
	options, err := curlOptions(words)
	c := &call{weight: 1}
	var data, files, urls, query []string
	var asQuery bool
	for _, o := range options {
		switch file, isFile := strings.CutPrefix(o.value, "@"); o.name {
		case "url":
			urls = append(urls, o.value)
		case "request":
			c.method = strings.ToUpper(o.value)
		case "head":
			c.method = "HEAD"
		case "get":
			asQuery = true
		case "header":
			err = cmp.Or(err, c.addLine(o.value))
		case "user-agent", "referer":
			c.add(map[string]string{"user-agent": "User-Agent", "referer": "Referer"}[o.name], o.value)
		case "range":
			c.add("Range", "bytes="+o.value)
		case "cookie":
			if strings.ContainsAny(o.value, "="+markOpen) {
				c.add("Cookie", o.value)
			} else {
				d.notes = append(d.notes, "A file of cookies is not read: log in with setup, or add a Cookie header.")
			}
		case "user":
			c.user = o.value
		case "oauth2-bearer":
			c.add("Authorization", "Bearer "+o.value)
		case "compressed":
			defer c.byDefault("Accept-Encoding", "gzip")
		case "http2", "http2-prior-knowledge":
			d.http2 = true
		case "json", "data", "data-ascii", "data-binary", "data-raw":
			if isFile && o.name != "data-raw" {
				c.file, files = file, append(files, file)
			} else {
				data = append(data, o.value)
			}
			if o.name == "json" {
				c.kind = "application/json"
				defer c.byDefault("Accept", c.kind)
			}
		case "data-urlencode":
			data = append(data, encodePair(o.value))
		case "url-query":
			query = append(query, encodePair(o.value))
		case "upload-file":
			c.file, c.method, c.kind = o.value, cmp.Or(c.method, "PUT"), "application/octet-stream"
			files = append(files, o.value)
		case "form", "form-string":
			if c.addPart(o.value, o.name == "form"); o.name == "form" && strings.Contains(o.value, "=<") {
				err = cmp.Or(err, errors.New("a field that curl reads from a file can't be imported; write its text"))
			}
		case "config", "aws-sigv4":
			err = cmp.Or(err, fmt.Errorf("curl's --%s can't be imported", o.name))
		case "location":
			d.notes = append(d.notes, "brunt does not follow redirects.")
		default:
			if slices.Contains(curlForRun, o.name) {
				d.notes = append(d.notes, "Pass --"+o.name+" to brunt run, as you did to curl.")
			}
		}
	}
	if c.file == "-" || len(files) > 1 || c.file != "" && (data != nil || asQuery) {
		err = cmp.Or(err, errors.New("a body from the standard input, or from a file and more, can't be imported; put it all in one file"))
	}
	if asQuery {
		query = append(query, data...)
	} else if data != nil {
		c.body = new(strings.Join(data, "&"))
	}
	if c.body != nil || c.file != "" {
		c.byDefault("Content-Type", cmp.Or(c.kind, "application/x-www-form-urlencoded"))
	}
	if c.body != nil || c.file != "" || c.multipart != nil || c.uploads != nil {
		c.method = cmp.Or(c.method, "POST")
	}
	if len(urls) != 1 {
		return cmp.Or(err, errors.New("a curl command needs exactly one URL; an option that brunt doesn't know may have a value that looks like one"))
	}
	if c.url = withScheme(urls[0]); query != nil {
		c.url += map[bool]string{false: "?", true: "&"}[strings.Contains(c.url, "?")] + strings.Join(query, "&")
	}
	d.calls = append(d.calls, c)
	return err
}

func withScheme(address string) string {
	if strings.Contains(address, "://") || strings.HasPrefix(address, markOpen) {
		return address
	}
	return "http://" + address
}

var markOrText = regexp.MustCompile(markOpen + "[^" + markClose + "]*" + markClose + "|[^" + markOpen + "]+")

func encodePair(text string) string {
	name, value, hasName := strings.Cut(text, "=")
	if !hasName {
		name, value = "", text
	}
	value = markOrText.ReplaceAllStringFunc(value, func(piece string) string {
		if strings.HasPrefix(piece, markOpen) {
			return piece
		}
		return url.QueryEscape(piece)
	})
	return strings.TrimPrefix(name+"="+value, "=")
}

// addLine takes "Name: value". With no value, it is curl's way to send none.
func (c *call) addLine(line string) error {
	if name, empty := strings.CutSuffix(line, ";"); empty && !strings.Contains(line, ":") {
		c.add(name, "")
		return nil
	}
	f, err := scenario.ParseHeader(line)
	if err == nil && f.Value != "" {
		c.add(f.Name, f.Value)
	}
	return err
}

func (c *call) addPart(text string, mayBeFile bool) {
	name, value, _ := strings.Cut(text, "=")
	if !mayBeFile || !strings.HasPrefix(value, "@") {
		c.multipart = append(c.multipart, pair{name, strings.Trim(value, `"`)})
		return
	}
	details := strings.Split(value[1:], ";")
	u := upload{field: name, path: strings.Trim(details[0], `"`)}
	for _, detail := range details[1:] {
		if key, value, _ := strings.Cut(detail, "="); key == "type" {
			u.kind = value
		} else if key == "filename" {
			u.name = strings.Trim(value, `"`)
		}
	}
	c.uploads = append(c.uploads, u)
}

func (d *draft) addHey(words []string) (err error) {
	c, load := &call{weight: 1, kind: "text/html"}, map[string]string{"n": "200", "c": "50"}
	for i := 0; i < len(words); i++ {
		name, value, attached := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !strings.HasPrefix(words[i], "-") {
			c.url = withScheme(words[i])
			continue
		} else if name == "h2" || strings.HasPrefix(name, "disable-") {
			d.http2 = d.http2 || name == "h2"
			continue
		} else if !attached && i+1 < len(words) {
			i, value = i+1, words[i+1]
		}
		switch name {
		case "m":
			c.method = strings.ToUpper(value)
		case "H":
			err = cmp.Or(err, c.addLine(value))
		case "A", "U", "host":
			c.add(map[string]string{"A": "Accept", "U": "User-Agent", "host": "Host"}[name], value)
		case "T":
			c.kind = value
		case "d":
			c.body = &value
		case "D":
			c.file = value
		case "a":
			c.user = value
		default:
			load[name] = value
		}
	}
	if c.url == "" {
		return errors.New("the hey command has no URL")
	} else if c.body != nil || c.file != "" {
		c.byDefault("Content-Type", c.kind)
	}
	if d.calls = append(d.calls, c); !plainValue.MatchString(load["c"] + load["n"] + load["z"]) {
		d.notes = append(d.notes, "hey's -c, -n or -z is not a plain number or time: choose the load when you run it.")
	} else {
		d.remarks = append(d.remarks, "For hey's load: brunt run THIS-FILE "+heysLoad(load))
	}
	return err
}

// plainValue is safe in a comment, and in the shell that it may be pasted into.
var plainValue = regexp.MustCompile(`^[0-9a-z.]+$`)

func heysLoad(load map[string]string) string {
	flags := "-c " + load["c"] + " -n " + load["n"]
	if load["z"] != "" {
		flags = "-c " + load["c"] + " -d " + load["z"]
	}
	// hey's rate is that of each worker.
	if each, err := units.ParseNumber(load["q"]); err == nil && each > 0 {
		workers, _ := units.ParseNumber(load["c"])
		flags += fmt.Sprint(" -R ", each*workers)
	}
	return flags
}

package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func isPostman(text []byte) bool {
	return gjson.GetBytes(text, "item.#").Exists() || gjson.GetBytes(text, "collection.item.#").Exists()
}

// postmanReader reads a collection of version 2.0 or 2.1.
type postmanReader struct {
	*variables
	text []byte
}

// postmanScope is what an item inherits from the folders around it.
type postmanScope struct {
	auth   gjson.Result
	follow bool
	depth  int
}

// fromPostman makes one journey of a collection, in the order in which Postman runs it.
func fromPostman(text []byte, options Options) (*draft, error) {
	if err := decodeJSON(text, new(json.RawMessage), "the collection"); err != nil {
		return nil, err
	}
	d := &draft{journey: true}
	r := &postmanReader{newVariables(d), text}
	collection := gjson.ParseBytes(text)
	if wrapped := collection.Get("collection"); wrapped.IsObject() {
		collection = wrapped
	}
	r.setAll(collection.Get("variable"))
	if err := r.readEnvironment(options.Environment); err != nil {
		return nil, err
	}
	if err := r.readItem(collection, postmanScope{follow: true}); err != nil {
		return nil, err
	}
	d.splitWrittenLogin()
	return d, nil
}

// readItem takes a folder or a request.
func (r *postmanReader) readItem(item gjson.Result, scope postmanScope) error {
	const maxDepth = 100
	request := item.Get("request")
	for _, auth := range []gjson.Result{item.Get("auth"), request.Get("auth")} {
		if auth.IsObject() && auth.Get("type").Str != "inherit" {
			scope.auth = auth
		}
	}
	if setting := item.Get("protocolProfileBehavior.followRedirects"); setting.Exists() {
		scope.follow = setting.Bool()
	}
	if scriptOf(item, "prerequest") != "" {
		r.draft.note("Scripts that run before a request are left out. Check what they set.")
	}
	if request.IsObject() && request.Get("url").String() == "" {
		r.draft.note(fmt.Sprintf("Left out, as it has no URL: %q.", item.Get("name").Str))
		return nil
	}
	if request.Exists() {
		c, err := r.call(item, scope)
		if err != nil {
			line := 1 + strings.Count(string(r.text[:min(item.Index, len(r.text))]), "\n")
			return fmt.Errorf("%d: in the request %q, %w", line, c.name, err)
		}
		r.readScript(c, scriptOf(item, "test"))
		r.draft.calls = append(r.draft.calls, c)
		return nil
	}
	scope.depth++
	if scope.depth > maxDepth {
		return fmt.Errorf("1: the folders are nested more than %d deep", maxDepth)
	}
	for _, inner := range item.Get("item").ForEach {
		if err := r.readItem(inner, scope); err != nil {
			return err
		}
	}
	return nil
}

func scriptOf(item gjson.Result, event string) string {
	var lines []string
	for _, e := range item.Get("event").Array() {
		if e.Get("listen").Str == event && isEnabled(e) {
			lines = append(lines, textsOf(e.Get("script.exec"))...)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// textsOf takes a list, or one value.
func textsOf(value gjson.Result) (texts []string) {
	for _, item := range value.Array() {
		texts = append(texts, item.String())
	}
	return texts
}

// fields lists the enabled keys and values.
func (r *postmanReader) fields(entries gjson.Result) (all []pair) {
	for _, e := range entries.Array() {
		if isEnabled(e) && e.Get("key").String() != "" {
			all = append(all, pair{r.resolve(e.Get("key").String()), r.resolve(e.Get("value").String())})
		}
	}
	return all
}

func (r *postmanReader) call(item gjson.Result, scope postmanScope) (*call, error) {
	request := item.Get("request")
	c := &call{
		name:   withoutMarks(item.Get("name").Str),
		method: strings.ToUpper(request.Get("method").Str),
		weight: 1,
		follow: scope.follow,
	}
	if request.Type == gjson.String {
		c.url = r.address(request)
	} else {
		c.url = r.address(request.Get("url"))
	}
	lacksHost := hostOf(c.url) == "" && !hasMark(c.url)
	lacksScheme := !site.MatchString(c.url) && !strings.HasPrefix(c.url, markOpen)
	if lacksScheme || lacksHost {
		return c, fmt.Errorf("there is no http or https URL")
	}
	for _, h := range r.fields(request.Get("header")) {
		c.add(h.name, h.value)
	}
	// Postman sends no body with these methods unless it is told to.
	isPruned := slices.Contains([]string{"", "GET", "HEAD", "COPY", "PURGE", "UNLOCK"}, c.method) &&
		!item.Get("protocolProfileBehavior.disableBodyPruning").Bool()
	if body := request.Get("body"); isEnabled(body) && !isPruned {
		if err := r.addBody(c, body); err != nil {
			return c, err
		}
	}
	return c, r.addAuth(c, scope.auth)
}

func (r *postmanReader) address(u gjson.Result) string {
	if !u.IsObject() {
		return withScheme(r.resolve(strings.TrimSpace(u.Str)))
	}
	start, query, _ := strings.Cut(u.Get("raw").Str, "?")
	query = r.resolve(query)
	if host := u.Get("host"); host.Exists() {
		start = strings.Join(textsOf(host), ".") + strings.TrimSuffix(":"+u.Get("port").String(), ":")
		start += "/" + strings.TrimPrefix(strings.Join(textsOf(u.Get("path")), "/"), "/")
		if scheme := u.Get("protocol").Str; scheme != "" {
			start = scheme + "://" + start
		}
	}
	segments := strings.Split(start, "/")
	for _, v := range u.Get("variable").Array() {
		if i := slices.Index(segments, ":"+v.Get("key").Str); i >= 0 {
			segments[i] = cmp.Or(v.Get("value").String(), "{{"+v.Get("key").Str+"}}")
		}
	}
	if entries := u.Get("query"); entries.IsArray() {
		var items []string
		for _, e := range entries.Array() {
			item := r.resolve(e.Get("key").String())
			if value := e.Get("value"); value.Type != gjson.Null {
				item += "=" + strings.NewReplacer("&", "%26", "#", "%23").Replace(r.resolve(value.String()))
			}
			if isEnabled(e) && item != "" && item != "=" {
				items = append(items, item)
			}
		}
		query = strings.Join(items, "&")
	}
	return withScheme(strings.TrimSuffix(r.resolve(strings.Join(segments, "/"))+"?"+query, "?"))
}

// rawTypes are by the language that the editor was set to.
var rawTypes = map[string]string{
	"json":       jsonType,
	"xml":        "application/xml",
	"html":       "text/html",
	"javascript": "application/javascript",
}

func (r *postmanReader) addBody(c *call, body gjson.Result) error {
	switch mode := body.Get("mode").Str; mode {
	case "":
	case "raw":
		if raw := body.Get("raw").Str; raw != "" {
			c.byDefault("Content-Type", cmp.Or(rawTypes[body.Get("options.raw.language").Str], "text/plain"))
			c.setWrittenBody(r.resolve(raw))
		}
	case "urlencoded":
		c.form = r.fields(body.Get(mode))
		c.byDefault("Content-Type", formType)
	case "formdata":
		for _, e := range body.Get(mode).Array() {
			if isEnabled(e) {
				r.addParts(c, e)
			}
		}
	case "file":
		c.file = withoutMarks(body.Get("file.src").Str)
		if c.file == "" {
			return fmt.Errorf("the body is a file, and none is chosen")
		}
	case "graphql":
		variables := cmp.Or(strings.TrimSpace(r.resolve(body.Get("graphql.variables").String())), "{}")
		c.byDefault("Content-Type", jsonType)
		c.setWrittenBody(`{"query":` + quoteJSON(r.resolve(body.Get("graphql.query").Str)) + `,"variables":` +
			variables + "}")
	default:
		return fmt.Errorf("a body of the mode %q can't be imported", mode)
	}
	return nil
}

// wholeString finds a JSON string that is one value, other than a fixed one from the environment.
var wholeString = regexp.MustCompile(`"` + markOpen + `(\w+|(?:int|now) [\w ]+)` + markClose + `"`)

// setWrittenBody keeps the quotes around a variable in JSON. A scenario would drop them if its value were a number.
func (c *call) setWrittenBody(text string) {
	if isJSONDocument(text) {
		text = wholeString.ReplaceAllString(text, `"`+markOpen+"string $1"+markClose+`"`)
	}
	c.body = &text
}

func (r *postmanReader) addParts(c *call, entry gjson.Result) {
	p := multipartPart{name: r.resolve(entry.Get("key").String()), contentType: entry.Get("contentType").Str}
	if entry.Get("type").Str != "file" {
		p.text = r.resolve(entry.Get("value").String())
		c.parts = append(c.parts, p)
		return
	}
	paths := slices.DeleteFunc(textsOf(entry.Get("src")), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		r.draft.note(fmt.Sprintf("The collection names no file for the part %q, so it is left out.",
			withoutMarks(p.name)))
	}
	for _, path := range paths {
		p.path = withoutMarks(path)
		c.parts = append(c.parts, p)
	}
}

func (r *postmanReader) addAuth(c *call, auth gjson.Result) error {
	kind := auth.Get("type").Str
	// Version 2.1 has a list of keys and values where 2.0 has an object.
	setting := func(name string) string {
		settings := auth.Get(kind)
		if settings.IsArray() {
			return r.resolve(settings.Get(`#(key=="` + name + `").value`).String())
		}
		return r.resolve(settings.Get(name).String())
	}
	switch kind {
	case "", "noauth":
	case "bearer":
		c.remove("Authorization")
		c.add("Authorization", "Bearer "+cmp.Or(setting("token"), environmentMark("token")))
	case "oauth2":
		token := r.hidden("access token", setting("accessToken"))
		if setting("addTokenTo") == "queryParams" {
			c.addParameter("access_token", token)
			break
		}
		c.remove("Authorization")
		c.add("Authorization", strings.TrimSpace(cmp.Or(setting("headerPrefix"), "Bearer"))+" "+token)
	case "basic":
		c.remove("Authorization")
		c.user = setting("username") + ":" + setting("password")
	case "apikey":
		name := setting("key")
		if setting("in") == "query" {
			c.addParameter(name, r.hidden(name, setting("value")))
		} else {
			c.byDefault(name, r.hidden(name, setting("value")))
		}
	default:
		return fmt.Errorf("authentication of the type %q can't be imported", kind)
	}
	return nil
}

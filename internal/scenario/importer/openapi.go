package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
)

// maxAPIValues is above a scenario's limit, since a whole API's file is large and is read only once.
const maxAPIValues = 750_000

// fromOpenAPI makes a flow of each operation, with its examples or made-up values.
func fromOpenAPI(text []byte, options Options) (*draft, error) {
	if m := openAPIKey.FindSubmatch(bytes.TrimSpace(text)); string(m[2]) == "swagger" {
		return nil, errors.New("1: this is Swagger 2; convert it to OpenAPI 3 first")
	}
	if err := yamlfile.CheckSize(text, maxAPIValues); err != nil {
		return nil, err
	}
	api, err := openapi3.NewLoader().LoadFromData(text) // which follows no reference out of the file
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	d, server := &draft{remarks: []string{"Values are the file's examples, or made up: change them to ones that exist."}}, ""
	if len(api.Servers) > 0 && api.Servers[0] != nil {
		server = strings.TrimRight(api.Servers[0].URL, "/")
		for name, v := range api.Servers[0].Variables {
			server = strings.ReplaceAll(server, "{"+name+"}", cmp.Or(v, new(openapi3.ServerVariable)).Default)
		}
	}
	if !site.MatchString(server) {
		if server = "http://127.0.0.1:8080" + server; options.To == nil {
			d.notes = append(d.notes, "The file names no server: change the base, or pass --to.")
		}
	}
	// --to with a path takes the place of the server's.
	if options.To != nil && strings.Trim(options.To.Path, "/") != "" {
		server = site.FindString(server)
	}
	paths := api.Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		operations := cmp.Or(paths[path], new(openapi3.PathItem)).Operations()
		for _, method := range slices.Sorted(maps.Keys(operations)) {
			o := operations[method]
			c := &call{name: cmp.Or(o.OperationID, method+" "+path), method: method, url: server + path, weight: 1}
			if method == "DELETE" {
				c.weight, c.remark = 0, "it deletes: give it a weight if you mean to"
			}
			c.addParameters(slices.Concat(o.Parameters, paths[path].Parameters))
			c.addSecurity(api, *cmp.Or(o.Security, &api.Security))
			if o.RequestBody != nil && o.RequestBody.Value != nil {
				c.addExampleBody(o.RequestBody.Value.Content)
			}
			d.calls = append(d.calls, c)
		}
	}
	return d, nil
}

func (c *call) addQuery(name, value string) {
	c.url += map[bool]string{false: "?", true: "&"}[strings.Contains(c.url, "?")] + encodePair(url.QueryEscape(name)+"="+value)
}

// addParameters takes the required ones. The first of a name counts.
func (c *call) addParameters(all openapi3.Parameters) {
	seen := map[string]bool{}
	for _, reference := range all {
		p := cmp.Or(reference, new(openapi3.ParameterRef)).Value
		if p == nil || seen[p.In+p.Name] || !p.Required && p.In != "path" {
			continue
		}
		seen[p.In+p.Name] = true
		switch value := plainText(example(p.Example, p.Examples, p.Schema)); p.In {
		case "path":
			if !strings.Contains(value, markOpen) {
				value = url.PathEscape(value)
			}
			c.url = strings.ReplaceAll(c.url, "{"+p.Name+"}", value)
		case "query":
			c.addQuery(p.Name, value)
		case "header":
			c.add(p.Name, value)
		case "cookie":
			c.add("Cookie", p.Name+"="+value)
		}
	}
}

func (c *call) addSecurity(api *openapi3.T, choices openapi3.SecurityRequirements) {
	if len(choices) == 0 || api.Components == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(choices[0])) {
		s := cmp.Or(api.Components.SecuritySchemes[name], new(openapi3.SecuritySchemeRef)).Value
		switch {
		case s == nil || s.Type == "mutualTLS":
		case s.Type == "apiKey" && s.In == "query":
			c.addQuery(s.Name, marked("env."+variableName(s.Name)))
		case s.Type == "apiKey" && s.In == "cookie":
			c.add("Cookie", marked("env.COOKIE"))
		case s.Type == "apiKey":
			c.byDefault(s.Name, marked("env."+variableName(s.Name)))
		case strings.EqualFold(s.Scheme, "basic"):
			c.user = marked("env.BASIC_USER") + ":" + marked("env.BASIC_PASSWORD")
		default:
			c.byDefault("Authorization", "Bearer "+marked("env.TOKEN"))
		}
	}
}

func (c *call) addExampleBody(content openapi3.Content) {
	kinds := slices.Sorted(maps.Keys(content))
	if len(kinds) == 0 {
		return
	}
	kind := kinds[max(slices.IndexFunc(kinds, func(k string) bool { return strings.Contains(k, "json") }), 0)]
	media := cmp.Or(content[kind], new(openapi3.MediaType))
	value := example(media.Example, media.Examples, media.Schema)
	c.add("Content-Type", kind)
	var members map[string]json.RawMessage
	if strings.Contains(kind, "json") {
		c.body = new(string(value))
	} else if !strings.Contains(kind, "form") || json.Unmarshal(value, &members) != nil {
		c.body = new(plainText(value))
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if field := (pair{name, plainText(members[name])}); strings.HasPrefix(kind, "multipart/") {
			c.multipart = append(c.multipart, field)
		} else {
			c.form = append(c.form, field)
		}
	}
}

// plainText is a string without its quotes, or an array's first item.
func plainText(value json.RawMessage) (text string) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil && len(items) > 0 {
		return plainText(items[0])
	} else if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		return json.RawMessage("null")
	}
	return encoded
}

func example[T comparable](one T, several openapi3.Examples, schema *openapi3.SchemaRef) json.RawMessage {
	if given := encode(one); string(given) != "null" {
		return given
	}
	for _, name := range slices.Sorted(maps.Keys(several)) {
		if e := several[name]; e != nil && e.Value != nil && e.Value.Value != nil {
			return encode(e.Value.Value)
		}
	}
	budget := 500
	return madeUp(schema, nil, &budget)
}

// madeUp fits a schema. It stops at one that it is within, and after so many values.
func madeUp(reference *openapi3.SchemaRef, within []*openapi3.Schema, budget *int) json.RawMessage {
	if *budget--; reference == nil || reference.Value == nil || slices.Contains(within, reference.Value) || *budget < 0 {
		return json.RawMessage("null")
	}
	s := reference.Value
	within = append(within, s)
	for _, given := range slices.Concat([]json.RawMessage{encode(s.Example), encode(s.Default)}, []json.RawMessage{encode(append(s.Enum[:len(s.Enum):len(s.Enum)], nil)[0])}) {
		if string(given) != "null" {
			return given
		}
	}
	least := math.Ceil(*cmp.Or(s.Min, new(min(1, *cmp.Or(s.Max, new(1.0))))))
	switch either := slices.Concat(s.OneOf, s.AnyOf); {
	case len(either) > 0:
		return madeUp(either[0], within, budget)
	case s.Type.Includes("integer") || s.Type.Includes("number"):
		return encode(marked(fmt.Sprintf("int %.0f %.0f", max(least, -1e15), max(min(math.Floor(*cmp.Or(s.Max, new(1e15))), least+99), least, -1e15))))
	case s.Type.Includes("boolean"):
		return encode(true)
	case s.Type.Includes("array"):
		return encode(slices.DeleteFunc([]json.RawMessage{madeUp(s.Items, within, budget)}, func(item json.RawMessage) bool { return string(item) == "null" }))
	case s.Type.Includes("string"):
		length := min(max(s.MinLength, 8), *cmp.Or(s.MaxLength, new(uint64(1024))), 1024)
		return encode(cmp.Or(map[string]string{
			"uuid": marked("uuid"), "date-time": marked("now"), "date": "2000-01-31", "email": "user" + marked("seq") + "@example.com", "uri": "https://example.com/",
		}[s.Format], marked(fmt.Sprint("text ", length))))
	}
	members := map[string]json.RawMessage{}
	for _, part := range s.AllOf {
		if value := madeUp(part, within, budget); json.Unmarshal(value, &members) != nil || members == nil {
			return value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		if value := madeUp(property, within, budget); string(value) != "null" && !property.Value.ReadOnly {
			members[name] = value
		}
	}
	return encode(members)
}

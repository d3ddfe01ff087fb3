package importer

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// placeholderOrigin stands in where a file names no server.
const placeholderOrigin = "http://127.0.0.1:8080"

// apiReader makes the calls of one OpenAPI file.
type apiReader struct {
	api     *openapi3.T
	draft   *draft
	options Options
	// unfit names the operations for which no value was found that fits the schema.
	unfit []string
}

// fromOpenAPI makes a flow of each operation, with its examples or made-up values.
func fromOpenAPI(text []byte, options Options) (*draft, error) {
	api, err := loadAPI(text)
	if err != nil {
		return nil, err
	}
	d := &draft{remarks: []string{"Values are the file's examples, or made up: change them to ones that exist."}}
	r := &apiReader{api: api, draft: d, options: options}
	paths := api.Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		item := cmp.Or(paths[path], new(openapi3.PathItem))
		operations := item.Operations()
		for _, method := range slices.Sorted(maps.Keys(operations)) {
			d.calls = append(d.calls, r.call(method, path, item, operations[method]))
		}
	}
	if len(r.unfit) > 0 {
		const maxNamed = 10
		names := strings.Join(r.unfit[:min(len(r.unfit), maxNamed)], ", ")
		d.note(fmt.Sprintf("No value was found that fits the schema in %d operations, so write your own: %s.",
			len(r.unfit), names))
	}
	if len(d.calls) > 0 && !slices.ContainsFunc(d.calls, func(c *call) bool { return c.weight > 0 }) {
		d.note("Every operation deletes, so give one a weight before you run the scenario.")
	}
	return d, nil
}

func (r *apiReader) call(method, path string, item *openapi3.PathItem, o *openapi3.Operation) *call {
	c := &call{name: cmp.Or(o.OperationID, method+" "+path), method: method, weight: 1}
	c.url = r.server(slices.Concat(*cmp.Or(o.Servers, new(openapi3.Servers)), item.Servers, r.api.Servers)) + path
	if method == "DELETE" {
		c.weight, c.remark = 0, "it deletes: give it a weight if you mean to"
	}
	r.addParameters(c, slices.Concat(o.Parameters, item.Parameters))
	r.addSecurity(c, *cmp.Or(o.Security, &r.api.Security))
	if o.RequestBody != nil && o.RequestBody.Value != nil && len(o.RequestBody.Value.Content) > 0 {
		r.addBody(c, o.RequestBody.Value.Content)
	}
	return c
}

// server is the URL of the first of some servers.
func (r *apiReader) server(servers openapi3.Servers) (address string) {
	if len(servers) > 0 && servers[0] != nil {
		address = strings.TrimRight(servers[0].URL, "/")
		for name, v := range servers[0].Variables {
			address = strings.ReplaceAll(address, "{"+name+"}", cmp.Or(v, new(openapi3.ServerVariable)).Default)
		}
	}
	if strings.HasPrefix(address, "//") {
		address = "https:" + address
	}
	to := r.options.To
	if !site.MatchString(address) {
		address = strings.TrimRight(placeholderOrigin+"/"+strings.TrimLeft(address, "./"), "/")
		if to == nil {
			r.draft.note("The file names no server: change the base, or pass --to.")
		}
	}
	// --to with a path takes the place of the server's.
	if to != nil && strings.Trim(to.Path, "/") != "" {
		return site.FindString(address)
	}
	return address
}

// example is the file's own for a parameter or a body, or else a made-up value.
func (r *apiReader) example(c *call, one any, several openapi3.Examples, schema *openapi3.SchemaRef) any {
	if one != nil {
		return one
	}
	for _, name := range slices.Sorted(maps.Keys(several)) {
		if e := several[name]; e != nil && e.Value != nil && e.Value.Value != nil {
			return e.Value.Value
		}
	}
	value, fits := makeUp(schema)
	if !fits && !slices.Contains(r.unfit, c.name) {
		r.unfit = append(r.unfit, c.name)
	}
	return value
}

// addParameters takes the required ones. The first of a name counts.
func (r *apiReader) addParameters(c *call, all openapi3.Parameters) {
	seen := map[string]bool{}
	for _, reference := range all {
		p := cmp.Or(reference, new(openapi3.ParameterRef)).Value
		isRequired := p != nil && (p.Required || p.In == openapi3.ParameterInPath)
		if !isRequired || seen[p.In+p.Name] {
			continue
		}
		seen[p.In+p.Name] = true
		var value any
		if len(p.Content) > 0 {
			media := cmp.Or(p.Content[bestMediaType(p.Content)], new(openapi3.MediaType))
			value = encodeJSON(r.example(c, media.Example, media.Examples, media.Schema))
		} else {
			value = r.example(c, p.Example, p.Examples, p.Schema)
		}
		switch p.In {
		case openapi3.ParameterInPath:
			c.url = strings.ReplaceAll(c.url, "{"+p.Name+"}", pathValue(p, value))
		case openapi3.ParameterInQuery:
			for _, f := range formFields(p.Name, value, p.Style, p.Explode) {
				c.addParameter(f.name, f.value)
			}
		case openapi3.ParameterInHeader:
			c.add(p.Name, strings.Join(itemsOf(value), ","))
		case openapi3.ParameterInCookie:
			c.add("Cookie", p.Name+"="+strings.Join(itemsOf(value), ","))
		}
	}
}

// itemsOf lists an array's items, an object's names and values in turn, or any other value alone.
func itemsOf(value any) (items []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, plainText(item))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, name, plainText(value[name]))
		}
	default:
		items = []string{plainText(value)}
	}
	return items
}

func pathValue(p *openapi3.Parameter, value any) string {
	items := itemsOf(value)
	for i, item := range items {
		items[i] = escapeText(item, url.PathEscape)
	}
	prefix := map[string]string{
		openapi3.SerializationLabel:  ".",
		openapi3.SerializationMatrix: ";" + p.Name + "=",
	}[p.Style]
	return prefix + strings.Join(items, ",")
}

// formFields writes a value for a query or a form, in one of OpenAPI's styles.
func formFields(name string, value any, style string, explode *bool) (fields []pair) {
	object, isObject := value.(map[string]any)
	isExploded := explode != nil && *explode || explode == nil && (style == "" || style == openapi3.SerializationForm)
	switch {
	case isObject && style == openapi3.SerializationDeepObject:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			fields = append(fields, formFields(name+"["+key+"]", object[key], style, new(true))...)
		}
	case isObject && isExploded:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			fields = append(fields, pair{key, plainText(object[key])})
		}
	case isExploded:
		for _, item := range itemsOf(value) {
			fields = append(fields, pair{name, item})
		}
	default:
		separators := map[string]string{
			openapi3.SerializationSpaceDelimited: " ",
			openapi3.SerializationPipeDelimited:  "|",
		}
		fields = []pair{{name, strings.Join(itemsOf(value), cmp.Or(separators[style], ","))}}
	}
	return fields
}

func (r *apiReader) addSecurity(c *call, choices openapi3.SecurityRequirements) {
	if len(choices) == 0 || r.api.Components == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(choices[0])) {
		s := cmp.Or(r.api.Components.SecuritySchemes[name], new(openapi3.SecuritySchemeRef)).Value
		switch {
		case s == nil || s.Type == "mutualTLS":
		case s.Type == "apiKey" && s.In == "query":
			c.addParameter(s.Name, marked("env."+variableName(s.Name)))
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

// bestMediaType prefers plain JSON, and avoids a range such as application/*+json, which can't be sent.
func bestMediaType(content openapi3.Content) string {
	preferred := []string{jsonType, "json", formType, "multipart/", "xml", ""}
	rank := func(kind string) int {
		if strings.Contains(kind, "*") {
			return len(preferred)
		}
		kind, _, _ = strings.Cut(strings.ToLower(kind), ";")
		return slices.IndexFunc(preferred, func(part string) bool {
			return kind == part || part != jsonType && strings.Contains(kind, part)
		})
	}
	return slices.MinFunc(slices.Sorted(maps.Keys(content)), func(a, b string) int { return rank(a) - rank(b) })
}

// concreteType is a type within a range.
func concreteType(kind string, schema *openapi3.Schema) string {
	switch {
	case !strings.Contains(kind, "*"):
		return kind
	case strings.HasPrefix(kind, "image/"):
		return "image/png"
	case strings.HasPrefix(kind, "text/"):
		return "text/plain"
	case strings.Contains(kind, "xml"):
		return "application/xml"
	case isBinary(schema):
		return "application/octet-stream"
	}
	return jsonType
}

func (r *apiReader) addBody(c *call, content openapi3.Content) {
	kind := bestMediaType(content)
	media := cmp.Or(content[kind], new(openapi3.MediaType))
	schema := flatten(media.Schema)
	value := r.example(c, media.Example, media.Examples, media.Schema)
	kind = concreteType(kind, schema)
	c.add("Content-Type", kind)
	members, isObject := value.(map[string]any)
	text, isText := value.(string)
	switch {
	case strings.Contains(kind, "json") && !(isText && isJSONDocument(text)):
		if value == nil {
			value = map[string]any{}
		}
		c.body = new(encodeJSON(value))
	case strings.HasPrefix(kind, "multipart/") && isObject:
		c.parts = []multipartPart{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			c.addSchemaParts(name, members[name], flatten(schema.Properties[name]), media.Encoding[name])
		}
	case strings.Contains(kind, formType) && isObject:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			encoding := cmp.Or(media.Encoding[name], new(openapi3.Encoding))
			c.form = append(c.form, formFields(name, members[name], encoding.Style, encoding.Explode)...)
		}
	case strings.Contains(kind, "xml") && !isText:
		c.body = new(encodeXML(value, media.Schema))
	default:
		c.body = new(plainText(value))
	}
	if c.parts != nil && len(c.parts) == 0 {
		c.parts = nil
	}
}

func isBinary(schema *openapi3.Schema) bool {
	return schema.Format == "binary" || schema.Type.Includes("file") || schema.ContentMediaType != ""
}

// addSchemaParts adds a part for a property, or one for each item of an array.
func (c *call) addSchemaParts(name string, value any, schema *openapi3.Schema, encoding *openapi3.Encoding) {
	if items, isArray := value.([]any); isArray {
		for _, item := range items {
			c.addSchemaParts(name, item, flatten(schema.Items), encoding)
		}
		return
	}
	p := multipartPart{name: name, text: plainText(value)}
	if encoding != nil && encoding.ContentType != "" {
		first, _, _ := strings.Cut(encoding.ContentType, ",")
		p.contentType = concreteType(first, schema)
	}
	if _, isObject := value.(map[string]any); isObject {
		p.contentType = cmp.Or(p.contentType, jsonType)
	}
	if isBinary(schema) {
		p.fileName = new("upload")
		p.contentType = cmp.Or(p.contentType, schema.ContentMediaType, "application/octet-stream")
	}
	c.parts = append(c.parts, p)
}

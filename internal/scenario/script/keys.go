package script

import (
	"encoding/json"
	"strings"

	"github.com/brunt-dev/brunt/internal/chaos"
)

// Format is the version of scenario files. Within one, keys are only added.
const Format = 1

// key is one that a mapping may have. The compiler and the schema both go by these.
type key struct {
	name, about string
	schema      string // JSON Schema, without its braces
}

const (
	aText     = `"type":["string","number","boolean"]`
	aFlag     = `"type":"boolean"`
	aCount    = `"type":"integer","minimum":0`
	anything  = `"type":["string","number","boolean","object","array","null"]`
	textMap   = `"type":"object","additionalProperties":{` + aText + `}`
	textList  = `"type":["string","number","array"],"items":{` + aText + `}`
	fieldList = `"type":["object","array"],"items":{"type":"object"}`
	aPart     = `"anyOf":[{` + aText + `},{"$ref":"#/$defs/upload"}]`
	partMap   = `"type":"object","additionalProperties":{"anyOf":[{` + aPart + `},{"type":"array","items":{` + aPart +
		`}}]}`
	stepList = `"type":"array","items":{"$ref":"#/$defs/step"}`
)

func ref(name string) string    { return `"$ref":"#/$defs/` + name + `"` }
func listOf(name string) string { return `"type":"array","items":{` + ref(name) + `}` }
func mapOf(name string) string {
	return `"type":"object","additionalProperties":{"anyOf":[{` + aText + `},{` + ref(name) + `}]}`
}

var scenarioKeys = []key{
	{"format", "The version of this file's format", `"const":1`},
	{"name", "For people; brunt ignores it", aText},
	{"base", "The URL that paths are beneath", aText},
	{"http2", "Send HTTP/2", aFlag},
	{"headers", "For every request", textMap},
	{"follow", "Follow redirects, among the hosts that this file names", aFlag},
	{"hosts", "More origins that a redirect, a link or a form may lead to", textList},
	{"http_proxy", "Send everything through this proxy, as http://127.0.0.1:3128", aText},
	{"resolve", "Where to connect for a host, as HOST:PORT:ADDRESS", textList},
	{"cookies", "Keep each user's cookies (default true)", aFlag},
	{"feeds", "Files of data, by name", mapOf("feed")},
	{"protos", ".proto files or descriptor sets, in place of the server's reflection", textList},
	{"proto_paths", "Folders in which their imports are found", textList},
	{"users", "The least number of different users", aCount},
	{"max_users", "The most different users; further flows share their sessions", `"type":"integer","minimum":1`},
	{"new_sessions", "The share of flows that begin by taking the setup again, as 10%", `"type":["number","string"]`},
	{"setup", "Steps that each user takes once, such as logging in", stepList},
	{"renew", "When a user sets up again", ref("renew")},
	{"flows", "What users do; each start picks one by weight", listOf("flow")},
	{"steps", "The steps of the only flow", stepList},
	{"stages", "The rate of flow starts over time", listOf("stage")},
	{"arrivals", "How starts are spaced", `"enum":["even","poisson"]`},
	{"slo", "What counts as good, over all requests", aText},
	{
		"proxies", "To put between the service and what it depends on, by name",
		`"type":"object","additionalProperties":{` + ref("proxy") + `}`,
	},
	{"faults", "What the proxies do, and when", listOf("fault")},
	{"phases", "What counts as good around the faults", ref("phases")},
}

var proxyKeys = []key{
	{"listen", "A port on loopback, or a host and a port", aText},
	{"to", "The host and port of the dependency", aText},
}

var faultKeys = func() []key {
	keys := []key{
		{"name", "For the results", aText},
		{"proxy", "Its name, if there are several", aText},
		{"at", "When it begins (default: 10s after the faults above have ended and recover_within has passed)", aText},
		{"for", "How long it lasts, or rest (default 10s)", aText},
		{"slo", "While it lasts, in place of that of phases.during", aText},
	}
	for _, s := range chaos.Settings {
		keys = append(keys, key{s.Name, strings.ToUpper(s.About[:1]) + s.About[1:], aText})
	}
	return keys
}()

var phaseKeys = []key{
	{"before", "An SLO until the first fault", aText},
	{"during", "An SLO while any lasts", aText},
	{"after", "An SLO for when they are over, from recover_within on", aText},
	{"recover_within", "How soon after a fault the service must be as it was", aText},
}

var feedKeys = []key{
	{"file", "CSV, JSON Lines or a JSON array, from this file's folder", aText},
	{"row", "The only row, in place of a file", textMap},
	{"order", "How rows are taken", `"enum":["sequence","random"]`},
	{"at_end", "When a sequence runs out: start again, or end the run", `"enum":["repeat","stop"]`},
}

var renewKeys = []key{
	{"every", "After this long, as 10m", aText},
	{"on", "On these statuses, as 401; the step is then sent again", textList},
}

var flowKeys = []key{
	{"name", "For the results", aText},
	{"weight", "Its share of starts (default 1)", `"type":["number","string"]`},
	{"slo", "For the whole flow, without its pauses", aText},
	{"steps", "In order", stepList},
}

var stageKeys = []key{
	{"hold", "Stay at the rate for this long", aText},
	{"ramp", "Go evenly to the rate over this long", aText},
	{"spike", "Jump to the rate for this long, and then back", aText},
	{"rate", "Flow starts a second, as 500, 10k or 30/m", aText},
}

// actionKeys say what a step does. It has exactly one, unless it is a group.
var actionKeys = []key{
	{"get", "A URL or path", aText}, {"post", "A URL or path", aText}, {"put", "A URL or path", aText}, {"patch", "A URL or path", aText},
	{"delete", "A URL or path", aText}, {"head", "A URL or path", aText}, {"options", "A URL or path", aText},
	{"url", "A URL or path, for any method", aText},
	{"submit", "Send the form of the last page that this CSS selector finds, with its hidden fields", aText},
	{"websocket", "Open one at this URL or path, for its steps", aText},
	{"events", "Open a stream of server-sent events, for its steps", aText},
	{"grpc", "Call package.Service/Method; with steps, as an open stream", aText},
	{"send", "A message on the open stream: text, or a mapping for JSON", anything},
	{"binary", "A binary message, in base64", aText},
	{"receive", "Wait for a message that has this text, or with true for any", aText},
	{"think", "Pause, as 2s or 1s..3s", aText},
	{"hold", "Keep the stream open this long, or until the run's end", aText},
	{"parallel", "Steps to take at once", stepList},
	{"chance", "Take the steps this often, as 30%", aText},
	{"if", "Take the steps if this holds, as '{{status}} == 404'", aText},
	{"repeat", "Take the steps so many times, as 3 or 1..5", aText},
	{"while", "Take the steps for as long as this holds", aText},
	{"each", "Take the steps for each item of a saved JSON array", aText},
	{"set", "Give variables values", textMap},
	{"next", "Take the next row of this feed", aText},
}

var detailKeys = []key{
	{"name", "For the results", aText},
	{"method", "With url", aText},
	{"headers", "For this request", textMap},
	{"query", "Added to the URL", fieldList},
	{"follow", "In place of the scenario's", aFlag},
	{"http2", "In place of the scenario's", aFlag},
	{"json", "A JSON body, or a gRPC message", anything},
	{
		"graphql", "A GraphQL query; the step fails if the response has errors",
		`"anyOf":[{` + aText + `},{` + ref("graphql") + `}]`,
	},
	{"form", "A form body; with submit, what the user enters", fieldList},
	{"multipart", "A multipart body", `"anyOf":[{` + partMap + `},{"type":"array","items":{` + partMap + `}}]`},
	{"body", "A body of text", aText},
	{"base64", "A body of any bytes", aText},
	{"file", "A body from a file, byte for byte", aText},
	{"messages", "The messages of a gRPC call that streams them", `"type":"array"`},
	{"reply", "With send: wait for a message that has this text, or with true for any", aText},
	{"last", "With send: no more will be sent on this gRPC stream", aFlag},
	{"expect", "What the response must be; alone, its status", `"anyOf":[{` + textList + `},{` + ref("expect") + `}]`},
	{"save", "Variables to take from the response; alone, by a JSON path", mapOf("save")},
	{"optional", "Go on with the flow if this step fails", aFlag},
	{"slo", "For this step", aText},
	{"steps", "Within a stream, branch or loop; alone, a group", stepList},
	{"else", "With chance or if", stepList},
	{"as", "With each: the variable for the item (default item)", aText},
}

var expectKeys = []key{
	{"status", "As 200, 2xx or [200, 404]; for gRPC, as NOT_FOUND", textList},
	{"contains", "Text that the body has", textList},
	{"matches", "A regular expression that the body matches", aText},
	{"json", "Values by JSON path; * for any", `"type":"object"`},
	{"absent", "JSON paths that must be missing or null", textList},
	{"headers", "Values by name; * for any", textMap},
}

var saveKeys = []key{
	{"json", "A JSON path, as matches.0.id", aText},
	{"header", "A header's name", aText},
	{"cookie", "A cookie's name", aText},
	{"css", "A CSS selector; the value of an input, the address of a link, or else the text", aText},
	{"attribute", "With css: the attribute to take, or text", aText},
	{"url", "Take the request's URL, after any redirects", `"const":true`},
	{
		"regexp", "A regular expression, for the body or for what another key finds; its first group if it has one",
		aText,
	},
	{"decode", "Undo percent-encoding, or HTML entities", `"enum":["url","html"]`},
	{"random", "Pick one of an array's items, of the elements, or of the matches", aFlag},
	{"default", "If there is none; without it, the step fails", `"type":["string","number","boolean","null"]`},
}

var graphQLKeys = []key{
	{"query", "The query or mutation", aText},
	{"variables", "Its variables", anything},
	{"operation", "The name of the operation to run", aText},
}

var uploadKeys = []key{
	{"file", "From this file's folder", aText},
	{"text", "In place of a file", aText},
	{"base64", "Any bytes, in place of a file", aText},
	{"name", "The file name to send", aText},
	{"type", "Its Content-Type", aText},
}

var stepKeys = append(actionKeys[:len(actionKeys):len(actionKeys)], detailKeys...)

func namesOf(keys []key) (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

// Schema is the JSON Schema of scenario files, for editors.
func Schema() []byte {
	object := func(keys []key) string {
		var properties []string
		for _, k := range keys {
			about, _ := json.Marshal(k.about)
			properties = append(properties, `"`+k.name+`":{"description":`+string(about)+`,`+k.schema+`}`)
		}
		return `"type":"object","additionalProperties":false,"patternProperties":{"^x-":{}},"properties":{` +
			strings.Join(properties, ",") + `}`
	}
	var definitions []string
	for _, d := range []struct {
		name string
		keys []key
	}{{"feed", feedKeys}, {"renew", renewKeys}, {"flow", flowKeys}, {"stage", stageKeys}, {"step", stepKeys}, {"expect", expectKeys}, {"save", saveKeys}, {"upload", uploadKeys},
		{"graphql", graphQLKeys}, {"proxy", proxyKeys}, {"fault", faultKeys}, {"phases", phaseKeys}} {
		definitions = append(definitions, `"`+d.name+`":{`+object(d.keys)+`}`)
	}
	whole := `{"$schema":"https://json-schema.org/draft/2020-12/schema","title":"brunt scenario",` +
		object(scenarioKeys) + `,"$defs":{` + strings.Join(definitions, ",") + `}}`
	indented, _ := json.MarshalIndent(json.RawMessage(whole), "", "  ")
	return append(indented, '\n')
}

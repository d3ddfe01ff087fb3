package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// commandStart finds curl or hey first on a line.
	commandStart = regexp.MustCompile(`(?m)^\s*(\$ |> )?(\w+=\S* +)*(\S*[/\\])?(curl|hey)(\.exe)?\s`)
	// commandWithin finds them anywhere in a script, before an option, a variable or a URL.
	commandWithin = regexp.MustCompile(`[\s;&|(=` + "`" + `"](curl|hey)( +["']?(-|\$|https?://|[\w.-]+[.:/]\w))`)
	openAPIKey    = regexp.MustCompile(`(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?\d`)
	yamlAPIKey    = regexp.MustCompile(`(?m)^["']?(openapi|swagger)["']?\s*:`)
	harStart      = regexp.MustCompile(`^\{\s*"log"\s*:\s*\{`)
	targetLine    = regexp.MustCompile(`(?m)^\s*[A-Z]+\s+https?://`)
	// httpFileSign is what a .http file may have and vegeta's targets may not.
	httpFileSign = regexp.MustCompile(`(?m)^###|^@[\w.-]+\s*=|^[A-Z]+ +(\{\{|\S+ HTTP/\d)`)
)

// otherFormats are those that people try, and that brunt does not read. Each has what tells it, and what to do.
var otherFormats = []struct {
	sign   *regexp.Regexp
	answer string
}{
	{regexp.MustCompile(`^PK\x03\x04`), "a zip archive. Unpack it first"},
	{regexp.MustCompile(`^\x1f`), "gzipped, and no access log that brunt reads. Unpack any other file first"},
	{
		regexp.MustCompile(`^\{"log":"`),
		"a Docker log, and none of its first lines is a request in a format that brunt reads",
	},
	{regexp.MustCompile(`from\s+['"]k6`), "a k6 script" + recordIt},
	{regexp.MustCompile(`@playwright/test|from playwright`), "a Playwright script" + recordIt},
	{regexp.MustCompile(`<jmeterTestPlan`), "a JMeter plan" + recordIt},
	{regexp.MustCompile(`from locust |import locust`), "a Locust file" + recordIt},
	{regexp.MustCompile(`io\.gatling`), "a Gatling simulation" + recordIt},
	{regexp.MustCompile(`(?m)^config:\s*\n(\s+.*\n)*?\s+target:`), "an Artillery script" + recordIt},
	{regexp.MustCompile(`"__export_format"|insomnia\.rest/`), "an Insomnia export. Export a HAR from Insomnia instead"},
	{regexp.MustCompile(`^meta \{`), "a Bruno request. Export its collection in Postman's format instead"},
	{
		regexp.MustCompile(`"_postman_variable_scope"`),
		"a Postman environment. Import the collection, and name this file with --environment",
	},
	{
		regexp.MustCompile(`(?s)"order"\s*:.*"requests"\s*:|"requests"\s*:.*"collectionId"`),
		"a Postman collection of version 1. Export it as version 2.1",
	},
	{regexp.MustCompile(`(?m)^\s*["']?asyncapi["']?\s*:`), "an AsyncAPI file, which brunt does not read"},
	{regexp.MustCompile(`^#%RAML`), "a RAML file. Convert it to OpenAPI first"},
	{regexp.MustCompile(`schemas\.xmlsoap\.org/wsdl`), "a WSDL file, which brunt does not read"},
	{regexp.MustCompile(`(?m)^syntax\s*=\s*"proto`), "a .proto file. Give it to `brunt run` with --proto"},
	{regexp.MustCompile(`Invoke-(WebRequest|RestMethod)`), "a PowerShell command" + copyAsCurl},
	{regexp.MustCompile(`^(await )?fetch\(`), "a call of fetch" + copyAsCurl},
	{regexp.MustCompile(`^(\$ )?(wget|https?|xh) `), "a command of wget or HTTPie. Write it for curl"},
	{regexp.MustCompile(`(?m)^(steps|flows):`), "a scenario already. Give it to `brunt run`"},
}

const (
	recordIt   = ", which brunt does not read. Run it once through `brunt record` instead"
	copyAsCurl = `. Use the browser's "Copy as cURL" instead`
)

// read tells a file's kind and reads it. Its errors start with a line's number.
func read(name string, text []byte, options Options) (*draft, error) {
	start := bytes.TrimSpace(text)
	isJSON := bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("{{"))
	extension := strings.ToLower(filepath.Ext(name))
	switch {
	case harStart.Match(start) || isJSON && gjson.GetBytes(start, "log.entries.#").Exists():
		return fromHAR(text, options)
	case isJSON && isPostman(start):
		return fromPostman(text, options)
	case extension == ".http" || extension == ".rest":
		return fromHTTPFile(name, string(text), options)
	case openAPIKey.Match(start) && (isJSON || yamlAPIKey.Match(start)):
		return fromOpenAPI(text, options)
	}
	const signWithin = 64 << 10
	for _, format := range otherFormats {
		if format.sign.Match(start[:min(len(start), signWithin)]) && !commandStart.Match(text) {
			return nil, fmt.Errorf("1: this is %s", format.answer)
		}
	}
	// A .http file may have curl commands among its requests.
	hasRequestLines := httpFileSign.Match(text) && targetLine.Match(text)
	switch {
	case isJSON:
		return fromVegetaJSON(string(text))
	case commandStart.Match(text) && !hasRequestLines:
		return fromCommands(string(text), options)
	case httpFileSign.Match(text):
		return fromHTTPFile(name, string(text), options)
	case targetLine.Match(text):
		return fromVegetaOrHTTPFile(name, string(text), options)
	case commandWithin.Match(text):
		return fromCommands(string(text), options)
	}
	return nil, fmt.Errorf("1: this is none of %s", knownFormats)
}

const knownFormats = "a curl or hey command, a HAR, a Postman collection, an OpenAPI or Swagger file, a .http file, " +
	"vegeta targets and an access log"

// fromVegetaOrHTTPFile is for requests that both formats write alike, until one has a body.
func fromVegetaOrHTTPFile(name, text string, options Options) (*draft, error) {
	d, err := fromVegeta(text)
	if err != nil && strings.Contains(strings.TrimSpace(text), "\n\n") {
		return fromHTTPFile(name, text, options)
	}
	return d, err
}

// decodeJSON starts its errors with a line's number. what names the kind of file.
func decodeJSON[T any](text []byte, into *T, what string) error {
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	switch err := json.Unmarshal(text, into).(type) {
	case nil:
		return nil
	case *json.UnmarshalTypeError:
		return fmt.Errorf("%d: in %s, %s is not expected to be a JSON %s",
			lineAt(err.Offset), what, err.Field, err.Value)
	case *json.SyntaxError:
		return fmt.Errorf("%d: %s is cut short or damaged", lineAt(err.Offset), what)
	default:
		return fmt.Errorf("1: %s can't be read: %w", what, err)
	}
}

// anyText is a JSON string, or the text of any other value. Tools differ in which they write.
type anyText string

func (t *anyText) UnmarshalJSON(data []byte) error {
	*t = anyText(withoutMarks(gjson.ParseBytes(data).String()))
	return nil
}

package docs

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// hasKey reports whether a sample has one of these at its top.
func hasKey(sample, keys string) bool {
	return regexp.MustCompile(`(?m)^(` + keys + `):`).MatchString(sample)
}

// completed gives a sample each needed key that it leaves out.
func completed(sample string, needed ...string) []byte {
	for _, line := range needed {
		if key, _, _ := strings.Cut(line, ":"); !hasKey(sample, key) {
			sample += line + "\n"
		}
	}
	return []byte(sample)
}

func checkSample(t *testing.T, sample string) error {
	if hasKey(sample, "listen|upstreams|routes|jwt|rate_limits|limits") {
		_, err := config.Parse("gateway.yaml", completed(sample, "listen: {address: ':8080'}", "upstreams: {api: {servers: 'http://127.0.0.1:1'}}", "routes: {match: /, upstream: api}"))
		return err
	}
	text := completed(sample, "base: http://127.0.0.1:1", "steps: [{get: /}]")
	if strings.Contains(sample, "grpc://") { // whose methods only a server could confirm
		return checkSchema(text)
	}
	t.Setenv("PASSWORD", "sesame")
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"sample.yaml": {Data: text}, "people.csv": {Data: []byte("name,password\nAda,sesame\n")}, "words.csv": {Data: []byte("word\nhi\n")}, "orders.jsonl": {Data: []byte(`{"id":1}`)},
	}); err != nil {
		return err
	}
	_, err := script.FromFile(t.Context(), dir+"/sample.yaml", script.Options{})
	return err
}

func checkSchema(text []byte) error {
	var scenario any
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(script.Schema()))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("schema", schema), yaml.Unmarshal(text, &scenario)); err != nil {
		return err
	}
	return compiler.MustCompile("schema").Validate(scenario)
}

func TestAWrongSampleIsNoticed(t *testing.T) {
	for _, sample := range []string{"steps: [{gett: /}]\n", "limits: {max_body: lots}\n", "base: grpc://127.0.0.1:1\nsteps: [{grpc: a/B, jsn: {}}]\n"} {
		if checkSample(t, sample) == nil {
			t.Errorf("%s passed", sample)
		}
	}
}

func TestSamplesInPages(t *testing.T) {
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			var err error
			switch b.language {
			case "yaml":
				err = checkSample(t, b.text)
			case "json":
				err = json.Unmarshal([]byte(b.text), new(json.RawMessage))
			}
			if err != nil {
				t.Errorf("%s:%d: %v", p.path, b.line, err)
			}
		}
	}
}

func TestDeploymentFiles(t *testing.T) {
	var commands [][]string
	for _, name := range glob(t, "deploy/systemd/*") {
		for _, line := range regexp.MustCompile(`(?m)^Exec\w+=(.*)`).FindAllStringSubmatch(read(t, name), -1) {
			commands = append(commands, strings.Fields(line[1]))
		}
	}
	configs := 0
	for _, name := range glob(t, "deploy/kubernetes/*") {
		for decoder := yaml.NewDecoder(strings.NewReader(read(t, name))); ; {
			var object struct {
				Data map[string]string
				Spec struct {
					Template struct {
						Spec struct{ Containers []struct{ Command []string } }
					}
				}
			}
			if err := decoder.Decode(&object); err == io.EOF {
				break
			} else if err != nil {
				t.Fatal(name, err)
			}
			for file, text := range object.Data {
				configs++
				if _, err := config.Parse(file, []byte(text)); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			for _, container := range object.Spec.Template.Spec.Containers {
				if container.Command != nil {
					commands = append(commands, container.Command)
				}
			}
		}
	}
	if len(commands) < 6 || configs < 1 {
		t.Errorf("only %d commands and %d configs were found", len(commands), configs)
	}
	for _, words := range commands {
		if _, err := help(t, words); err != nil {
			t.Errorf("%q: %v", words, err)
		}
	}
}

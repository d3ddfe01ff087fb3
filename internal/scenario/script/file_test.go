package script

import (
	"bytes"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/load"
)

var update = flag.Bool("update", false, "rewrite the schema in docs/")

const (
	base  = "base: http://127.0.0.1:1\n"
	proxy = "proxies: {db: {listen: 2, to: 127.0.0.1:3}}\n"
)

func TestErrorsHaveAPlaceAndAHint(t *testing.T) {
	for text, want := range map[string]string{
		"stpes: []":                       `2:1: there is no key "stpes" here; did you mean "steps"?`,
		"steps:\n  - get: /\n    post: /": "4:5: get and post can't go together",
		"steps:\n  - get: /\n    save: {id: id}\n  - get: /a/{{di}}": `5:13: no earlier step saves "di", and it is no function; did you mean "id"?`,
		"steps:\n  - get: {{link}}":                                  "3:10: put quotes around",
		"steps:\n\t- get: /":                                         "3:1: this is not valid YAML",
		"steps:\n  - think: 2x":                                      "3:12: write a time",
		"steps:\n  - send: hi":                                       "3:5: send goes in the steps of a websocket",
		"steps:\n  - get: /{{env.BRUNT_UNSET}}":                      "3:11: the environment variable BRUNT_UNSET is not set",
		"steps:\n  - get: http://{{pick a b}}/":                      "3:10: the host must be fixed",
		"steps:\n  - {while: '{{seq}}', steps: [{think: 0s}]}":       "3:6: a loop must send",
		"steps: &a [{steps: *a}]":                                    "nested more than",
		"faults: [{delay: 1s}]":                                      "2:10: a fault needs a proxy",
		proxy + "faults: [{proxy: bd, delay: 1s}]":                   `3:18: there is no proxy "bd"; did you mean "db"?`,
		proxy + "faults: [{delay: 100}]":                             "3:18: write a time of up to an hour with its unit",
		proxy + "faults: [{at: 5s}]":                                 "3:10: the fault does nothing",
		proxy + "faults: [{errors: 5%}, {tls_fail: 5%}]":             "3:24: HTTP faults need traffic that is not encrypted",
		"proxies: {db: {listen: 1, to: 'pg://a:sesame@b:2'}}":        "2:31: write a host and a port",
		"steps: [{get: /}]\n---\nslo: p99<1s":                        "3:1: a second document",
		"format: 2\nnew: 1":                                          "2:9: this brunt reads scenarios of format 1",
		"arrivals: poison\nsteps: [{get: /}]":                        `2:11: write even or poisson; did you mean "poisson"?`,
	} {
		if _, err := compile(t.Context(), "a.yaml", []byte(base+text), Options{}); err == nil ||
			!strings.HasPrefix(err.Error(), "a.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

const fixture = "testdata/format1/everything.yaml"

func TestSchema(t *testing.T) {
	const published = "../../../docs/scenario.schema.json"
	if *update {
		os.WriteFile(published, Schema(), 0o644)
	}
	if text, _ := os.ReadFile(published); !bytes.Equal(text, Schema()) {
		t.Fatal("the published schema is out of date; run this test with -update")
	}
	schema := jsonschema.NewCompiler().MustCompile(published)
	text, _ := os.ReadFile(fixture)
	for mistake, valid := range map[string]bool{"": true, "as: id": false, "random: true": false} {
		var document any
		yaml.Unmarshal(bytes.Replace(text, []byte(mistake), []byte(strings.Replace(mistake, ":", "x:", 1)), 1), &document)
		if err := schema.Validate(document); err == nil != valid {
			t.Errorf("with %q misspelt: %v", mistake, err)
		}
	}
	for _, path := range []string{"testdata/users.yaml", "testdata/web.yaml"} {
		laterKeys, _ := os.ReadFile(path)
		var document any
		yaml.Unmarshal(laterKeys, &document)
		if err := schema.Validate(document); err != nil {
			t.Error(err)
		}
		text = append(text, laterKeys...)
	}
	for _, k := range slices.Concat(scenarioKeys, feedKeys, renewKeys, flowKeys, stageKeys, stepKeys,
		expectKeys, saveKeys, uploadKeys, proxyKeys, faultKeys, phaseKeys) {
		if !regexp.MustCompile(`\b` + k.name + ":").Match(text) {
			t.Errorf("the fixture lacks %s", k.name)
		}
	}
}

// checkCompiling plays whatever compiles, with an empty success for every request.
func checkCompiling(t *testing.T, text []byte) (compiles bool) {
	s, err := compile(t.Context(), fixture, text, Options{})
	if err != nil {
		if !strings.Contains(err.Error(), "testdata") {
			t.Errorf("the error names no file: %v", err)
		}
		return false
	}
	if slices.ContainsFunc(s.requests, func(r *request) bool { return r.rpc != nil && r.rpc.Method == nil }) {
		return true
	}
	flow := s.NewFlow(0)
	for i, step := 0, flow.Next(nil); i < 100 && (step.Request != nil || step.Pause > 0 || step.Fork != nil); i++ {
		if r := step.Request; r != nil && r.Wire == nil && r.Stream == nil && r.Invalid == "" {
			t.Error("a request has nothing to send")
		}
		step = flow.Next(&load.Completion{Status: 200})
	}
	return true
}

func TestDamagedScenarios(t *testing.T) {
	whole, _ := os.ReadFile(fixture)
	random, words, compiled := rand.New(rand.NewPCG(8, 8)), regexp.MustCompile(`[\w./%<]+|\{[^{}]*\}|\[[^\[\]]*\]`).FindAllIndex(whole, -1), 0
	for range 600 {
		at, from := words[random.IntN(len(words))], words[random.IntN(len(words))]
		other := [][]byte{whole[from[0]:from[1]], nil, []byte("[]"), []byte("{}"), []byte("~")}[random.IntN(5)]
		if checkCompiling(t, slices.Concat(whole[:at[0]], other, whole[at[1]:])) {
			compiled++
		}
	}
	if compiled == 0 || compiled == 600 {
		t.Errorf("%d of 600 compiled", compiled)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add([]byte(base + "x-a: &a {get: '/{{seq}}', save: {v: {json: a, default: 1}}}\nsteps: [*a, {<<: *a, name: b}, {if: '{{v}} > 0', steps: [{post: /, json: [1, '{{v}}']}]}]"))
	f.Add([]byte(base + "stages: [{ramp: 1s, rate: 2}]\nflows: [{weight: 2, steps: [{websocket: /, steps: [{send: a, reply: b}]}, {parallel: [{put: /, form: {a: b}}]}]}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if !regexp.MustCompile(`(?i)file|feeds|proto`).Match(text) { // which would open any path
			checkCompiling(t, text)
		}
	})
}

func TestATemplatedFlowAllocatesNothing(t *testing.T) {
	s, err := compile(t.Context(), "a.yaml", []byte(base+`steps: [{get: "/{{zipf 100}}"}, {post: /, json: {id: "{{uuid}}", n: "{{seq}}"}}]`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	flow, response := s.NewFlow(0), &load.Completion{Status: 200}
	if n := testing.AllocsPerRun(100, func() {
		for step := flow.Next(nil); step.Request != nil; step = flow.Next(response) {
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func compile(ctx context.Context, path string, text []byte, options Options) (*Script, error) {
	return newScript(path, Flows, options).compile(ctx, text)
}

package docs

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestCommandsInPullRequestChecks(t *testing.T) {
	var github struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	var gitlab map[string]struct {
		Script []string
		After  []string `yaml:"after_script"`
	}
	for name, into := range map[string]any{"github.yml": &github, "gitlab.yml": &gitlab} {
		if err := yaml.Unmarshal([]byte(read(t, "deploy/ci/"+name)), into); err != nil {
			t.Fatal(name, err)
		}
	}
	lines := map[string][]string{"gitlab.yml": append(gitlab["capacity"].Script, gitlab["capacity"].After...)}
	for _, step := range github.Jobs["capacity"].Steps {
		lines["github.yml"] = append(lines["github.yml"], step.Run)
	}
	for name, commands := range lines {
		script := strings.ReplaceAll(strings.Join(commands, "\n"), "$SLO", "p99<1s")
		if !strings.Contains(script, "brunt ab") || !strings.Contains(script, "brunt report") {
			t.Errorf("%s lacks the gate or the report:\n%s", name, script)
		}
		for _, mistake := range mistakes(t, script) {
			t.Errorf("%s: %s", name, mistake)
		}
	}
}

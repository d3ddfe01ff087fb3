package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/store"
)

// snippet is lines to copy.
type snippet struct {
	Title string
	Lines []string
}

// settingsSections has what tune confirmed, ready to paste, and the limit that comes next.
func settingsSections(run *store.Run, savedIn string) []section {
	var blocks []block
	for _, s := range snippets(run, savedIn) {
		blocks = append(blocks, block{Aside: s.Title + ":"}, block{Paste: s.Lines})
	}
	if next := nextBottleneck(run); next != "" {
		blocks = append(blocks, block{Facts: []fact{{Label: "Next", Text: next}}})
	}
	if blocks == nil {
		return nil
	}
	return []section{{Title: "The settings", Blocks: blocks}}
}

// snippets is the confirmed settings of a run of tune, ready to paste. savedIn
// is the run's folder, if that is known.
func snippets(run *store.Run, savedIn string) (all []snippet) {
	if run.Tune == nil {
		return nil
	}
	var exports, pod, command, code, build []string
	for _, share := range run.Tune.Shares {
		for _, s := range share.Settings {
			name, value := oneLine(s.Name), oneLine(s.Value)
			switch s.Way {
			case store.ByEnvironment:
				exports = append(exports, name+"="+shell.Quote(value))
				pod = append(pod, "  - name: "+name, "    value: "+strconv.Quote(value))
			case store.ByPlaceholder:
				command = append(command, fmt.Sprintf("%s in place of {%s}", shell.Quote(value), name))
			case store.ByKnob:
				code = append(code, knobCall(name, value))
			case store.ByBuild:
				if savedIn == "" {
					savedIn = ".brunt/" + run.ID
				}
				build = append(build, fmt.Sprintf("cp %s %s",
					shell.Quote(oneLine(savedIn+"/"+value)), shell.Quote(oneLine(folderOf(run.Launch)))))
			}
		}
	}
	if exports != nil {
		all = []snippet{
			{"In a shell", []string{"export " + strings.Join(exports, " ")}},
			{"In a Kubernetes container", append([]string{"env:"}, pod...)},
		}
	}
	if len(run.Tune.Indexes) > 0 {
		all = append(all, snippet{"As a migration, outside any transaction", migration(run.Tune.Indexes)})
	}
	for _, s := range []snippet{
		{"In the command", command}, {"In the service's code", code},
		{"Beside the main package, where go build finds it", build},
	} {
		if s.Lines != nil {
			all = append(all, s)
		}
	}
	return all
}

// migration has a line for each statement.
func migration(statements []string) []string {
	var lines []string
	for _, statement := range statements {
		lines = append(lines, oneLine(statement)+";")
	}
	return lines
}

// folderOf keeps cp from overwriting a source file, which --build may name.
func folderOf(launch *store.Launch) string {
	if launch == nil || launch.Built == "" {
		return "FOLDER"
	} else if launch.Folder != "" {
		return launch.Folder
	}
	if folder, file := filepath.Split(launch.Built); filepath.Ext(file) == ".go" {
		return cmp.Or(folder, ".")
	}
	return launch.Built
}

func knobCall(name, value string) string {
	for suffix, call := range map[string]string{
		".open":     "SetMaxOpenConns(%s)",
		".idle":     "SetMaxIdleConns(%s)",
		".lifetime": "SetConnMaxLifetime(%s * time.Second)",
	} {
		if pool, found := strings.CutSuffix(name, suffix); found {
			return fmt.Sprintf("db."+call+" // the pool %q", value, pool)
		}
	}
	return fmt.Sprintf("// start the knob %q at %s", name, value)
}

// nextBottleneck is empty unless a run of tune found one.
func nextBottleneck(run *store.Run) string {
	if run.Tune == nil || len(run.Tune.Next) == 0 {
		return ""
	}
	next := run.Tune.Next[0]
	if len(run.Findings) > 0 && run.Findings[0].ID == next.ID && run.Findings[0].Site == next.Site {
		next.ID += ", still: settings only ease it"
	}
	return fmt.Sprintf("%s (%s)", summary(next), next.ID)
}

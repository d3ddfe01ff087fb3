package report

import (
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

// Notice is an alert of watch, as it is printed and posted.
type Notice struct {
	Format  int       `json:"format"`
	Time    time.Time `json:"time"`
	Process string    `json:"process"`
	store.Alert
	Run      string             `json:"run,omitempty"` // the evidence, if it was kept
	Folder   string             `json:"folder,omitempty"`
	Findings []diagnose.Finding `json:"findings"`
}

// NewNotice has no source code in it, since it may leave the machine. dir is
// where the run was saved, or empty.
func NewNotice(run *store.Run, alert store.Alert, dir string) Notice {
	n := Notice{
		Format:   1,
		Time:     run.Started,
		Process:  run.Target.Observed,
		Alert:    alert,
		Folder:   dir,
		Findings: []diagnose.Finding{},
	}
	// Chat services show this field, and take <...> for a link or a mention.
	n.Text = strings.NewReplacer("<", "‹", ">", "›").Replace(Clean(alertSentence(run, alert)))
	if dir != "" {
		n.Run = run.ID
	}
	for _, f := range run.Findings {
		f.Source, f.Code, f.Holder = nil, "", nil
		n.Findings = append(n.Findings, f)
	}
	return n
}

func alertSentence(run *store.Run, alert store.Alert) string {
	return "In " + run.Target.Observed + ", " + alert.Text + "."
}

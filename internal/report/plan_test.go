package report

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/store"
)

// The service and its database shared a machine, so the measured rate, the projected capacity and the nearest limit
// all differ.
func TestAPlanExplainsItsNumbers(t *testing.T) {
	resources := []diagnose.Resource{
		{ID: "machine", Name: "the machine's CPU", Kind: model.MachineCPU, Full: true, Servers: 2, FullAt: 292},
		{ID: "database PostgreSQL", Name: "PostgreSQL's CPU", Kind: model.DatabaseCPU, Servers: 2, FullAt: 413},
		{ID: "pool db", Name: `the pool "db"`, Kind: model.ConnectionPool, Servers: 10, FullAt: 714},
		{ID: "cpu", Name: "the service's CPU", Kind: model.ServiceCPU, Servers: 2, FullAt: 9367},
	}
	measured := plan.Measured{Rate: 182, IsCapacity: true, RequestsEach: 1, SecondsEach: 0.04, Resources: resources}
	projected, err := plan.Project(measured, plan.Options{Rate: 1820})
	if err != nil {
		t.Fatal(err)
	}
	search := &store.Run{Unit: "flows", Plan: projected, Resources: resources}
	planAlone := &store.Run{Unit: "flows", Plan: projected}

	var doc markdownDocument
	doc.addSection(gridSections(planGrids(search, true)...)[0])
	doc.add("Without the run's resources: " + capacityExplanation(planAlone))
	checkGolden(t, "testdata/plan.md", strings.Join(doc.paragraphs, "\n\n")+"\n")
}

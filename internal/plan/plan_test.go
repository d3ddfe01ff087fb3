package plan

import (
	"errors"
	"math"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// measured is a service of two cores that holds 100 flows a second, of two requests each.
func measured(others ...diagnose.Resource) Measured {
	cpu := diagnose.Resource{ID: "cpu", Name: "the CPU", Kind: model.ServiceCPU, Servers: 2, FullAt: 1000}
	if others == nil {
		cpu.Full, cpu.FullAt = true, 200
	}
	return Measured{
		Rate: 100, IsCapacity: true, RequestsEach: 2, SecondsEach: 0.5, MemoryBytes: 70e6, Resources: append(others, cpu),
		Databases: []diagnose.Database{{Address: "db:5432", Connections: evidence.Connections{Limit: 97}}},
	}
}

func project(t *testing.T, m Measured, q Options) *Plan {
	t.Helper()
	p, err := Project(m, q)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.001*want {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestAServiceThatIsOutOfCPU(t *testing.T) {
	p := project(t, measured(), Options{Rate: 1000, Replicas: 3})
	if !p.Reachable || p.Replicas != 15 || p.ReplicasRange.Low >= 15 || p.ReplicasRange.High <= 15 {
		t.Errorf("%+v", p)
	}
	near(t, "the cores", p.Cores, 20/0.7)
	near(t, "the memory", p.MemoryBytes, 15*100e6)
	near(t, "the capacity of three", p.Capacity.Estimate, 300)
	near(t, "the users in a flow", p.Users.InFlight, 500)
	near(t, "the users", p.Users.Concurrent, 30_000)

	larger := project(t, measured(), Options{Rate: 1000, CoresEach: 8, Headroom: 0.5})
	near(t, "larger replicas", float64(larger.Replicas), 5)
	near(t, "the capacity of one", larger.Capacity.Estimate, 400)
}

func TestAFullPoolIsEnlargedAndNotCopied(t *testing.T) {
	pool := diagnose.Resource{
		ID: "pool db", Name: "the pool", Kind: model.ConnectionPool, Full: true, Servers: 10, FullAt: 200,
		Database: "db:5432",
	}
	server := diagnose.Resource{ID: "database PostgreSQL db:5432", Kind: model.DatabaseCPU, DemandMS: 1, Database: "db:5432"}
	p := project(t, measured(pool, server), Options{Rate: 1000, Replicas: 2})
	// A flow holds a connection for 0.1 s, so 100 are in use, a third of them on each replica.
	if got := p.Pools[0]; p.Replicas != 3 || got.Size != 48 || got.ReplicasAsIs != 15 {
		t.Errorf("%d replicas with %+v", p.Replicas, got)
	}
	if got := p.Databases[0]; got.Connections != 144 || got.ConnectionLimit != 97 || len(p.Unknown) != 1 {
		t.Errorf("%+v, and unknown: %q", got, p.Unknown)
	}
	near(t, "the database's cores", p.Databases[0].Cores, 2/0.7)
	near(t, "the capacity of two", p.Capacity.Estimate, 200)
	near(t, "the capacity of a larger one", project(t, measured(pool), Options{Rate: 1, CoresEach: 4}).Capacity.Estimate, 100)

	if small := project(t, measured(pool, server), Options{Rate: 1000, DatabaseCores: 1}); small.Reachable {
		t.Errorf("one core bears it: %+v", small.Limits)
	}
}

func TestNoReplicaHelpsAHotRow(t *testing.T) {
	row := diagnose.Resource{ID: "row PostgreSQL totals", Name: "the locks", Kind: model.RowLock, Full: true, Servers: 1, FullAt: 220}
	dependency := diagnose.Resource{ID: "dependency PostgreSQL", Kind: model.Remote, Full: true, FullAt: 220}
	p := project(t, measured(row, dependency), Options{Rate: 1000, Replicas: 8})
	if p.Reachable || len(p.Limits) != 2 || p.Limits[0].Resource != row.ID || !p.Limits[0].Shared ||
		p.Capacity.LimitedBy != row.Name {
		t.Errorf("%+v", p)
	}
	near(t, "the capacity of eight", p.Capacity.Estimate, 100)
}

func TestALockInTheServiceSetsTheReplicas(t *testing.T) {
	lock := diagnose.Resource{ID: "lock a.go:1", Name: "the lock", Kind: model.Mutex, Full: true, Servers: 1, FullAt: 200}
	if p := project(t, measured(lock), Options{Rate: 1000}); !p.Reachable || p.Replicas != 15 ||
		p.ReplicasFor != lock.Name {
		t.Errorf("%+v", p)
	}
}

func TestAServiceWithNoProfileGetsTheCoresThatItUsed(t *testing.T) {
	server := diagnose.Resource{ID: "database PostgreSQL db:5432", Kind: model.DatabaseCPU, DemandMS: 0.1, Database: "db:5432"}
	m := measured(server)
	m.Resources[1].Busy, m.Resources[1].FullAt = 1.05, 400
	m.Databases[0].Connections.Peak = 9
	p := project(t, m, Options{Rate: 700})
	if p.CoresEach != 1 || p.Replicas != 10 || p.Databases[0].Connections != 80 {
		t.Errorf("%+v", p)
	}
	near(t, "the capacity of one", p.Capacity.Estimate, 100)
}

func TestARunWithoutTheServicesCPU(t *testing.T) {
	if _, err := Project(Measured{Rate: 1, RequestsEach: 1}, Options{Rate: 10}); !errors.Is(err, ErrNoCPU) {
		t.Errorf("got %v", err)
	}
}

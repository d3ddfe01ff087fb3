package plan

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

func isRedis(r diagnose.Resource) bool { return productOf(r) == "Redis" }

// productOf takes "PostgreSQL" from an id such as "database PostgreSQL 127.0.0.1:5432".
func productOf(r diagnose.Resource) string {
	_, rest, _ := strings.Cut(r.ID, " ")
	product, _, _ := strings.Cut(rest, " ")
	return product
}

// isExplained reports whether a dependency's limit is better given by the resources within it.
func (p *planner) isExplained(dependency diagnose.Resource) bool {
	return slices.ContainsFunc(p.Resources, func(r diagnose.Resource) bool {
		isWithin := (r.Kind == model.DatabaseCPU || r.Kind == model.RowLock) && productOf(r) == productOf(dependency)
		return isWithin && (r.Full || !dependency.Full)
	})
}

// sizeDatabases adds the pools, and what all the replicas ask of each server.
func (p *planner) sizeDatabases(plan *Plan) {
	connections := map[string]int{} // by the server's address
	for _, r := range p.Resources {
		if r.Kind != model.ConnectionPool || p.secondsOf(r) == 0 {
			continue
		}
		pool := Pool{Name: r.Name, Size: p.poolSize(r, plan.Replicas), SizeNow: int(r.Servers)}
		if full := p.fullAt(r); full > 0 && atLeastOne(plan.Rate/(p.Headroom*full)) > plan.Replicas {
			pool.ReplicasAsIs = atLeastOne(plan.Rate / (p.Headroom * full))
		}
		plan.Pools = append(plan.Pools, pool)
		connections[r.Database] += pool.Size * plan.Replicas
	}
	for _, r := range p.Resources {
		if r.Kind != model.DatabaseCPU {
			continue
		}
		d := Database{Name: productOf(r), Cores: plan.Rate * p.secondsOf(r) / p.Headroom, CoresNow: r.Servers}
		if p.DatabaseCores > 0 && !isRedis(r) {
			d.CoresNow = p.DatabaseCores
		}
		i := slices.IndexFunc(p.Databases, func(seen diagnose.Database) bool { return seen.Address == r.Database })
		if i >= 0 {
			d.Name += " at " + r.Database
			seen := p.Databases[i].Connections
			d.Connections, d.ConnectionLimit = connections[r.Database], int(seen.Limit)
			// If the service's pools can't be seen, each replica is taken to open what the server saw, less brunt's
			// own.
			if d.Connections == 0 {
				d.Connections = plan.Replicas * int(max(seen.Peak-1, 0))
			}
		}
		plan.Databases = append(plan.Databases, d)
	}
}

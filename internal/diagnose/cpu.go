package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
)

// dominant is the least share of the CPU that makes a cause worth naming.
const dominant = 0.2

// cpuFindings names what the CPU goes to, if CPU is what the service lacks. The
// collector's work is charged to whatever allocates, so a cause ranks above its symptom.
func (c *evidenceCase) cpuFindings() (findings []Finding) {
	if !c.judgesCPU() {
		return nil
	}
	for _, cause := range c.cpu.causes {
		findings = append(findings, c.causeFindings(cause)...)
	}
	if share := c.cpu.handshakes / c.cpu.total; share >= dominant {
		findings = append(findings, c.tlsHandshakes(share))
	}
	if len(findings) == 0 {
		findings = c.spreadHotspot()
	}
	for i := range findings {
		findings[i].frees = findings[i].Share * c.cpu.total
	}
	return findings
}

func (c *evidenceCase) judgesCPU() bool { return c.cpu.total > 0 && c.cpuBound() && !c.starved() }

// causeFindings has one, if the cause takes enough of the CPU.
func (c *evidenceCase) causeFindings(cause *cpuCause) (findings []Finding) {
	memory := c.cpu.memoryCost(cause)
	share := (cause.computing.total + memory) / c.cpu.total
	switch {
	case share < dominant:
	case cause.setup != "":
		findings = append(findings, c.repeatedSetup(cause, share))
	case cause.logging:
		findings = append(findings, c.costlyLogging(cause, share))
	case cause.format != "":
		findings = append(findings, c.serialization(cause, share))
	case memory > cause.computing.total && cause.allocated.total > 0:
		findings = append(findings, c.allocChurn(cause, memory/c.cpu.total))
	case c.Loaded.Allocated == nil && memory > cause.computing.total:
		findings = append(findings, c.allocChurn(cause, share))
	case cause.computing.total >= dominant*c.cpu.total:
		findings = append(findings, c.hotspot(cause, cause.computing.total/c.cpu.total))
	}
	return findings
}

func (c *evidenceCase) cpuEvidence(share float64) []string {
	evidence := []string{fmt.Sprintf("it costs %s of CPU a request", seconds(share*c.cpu.total/max(c.Loaded.Rate, 1e-3)))}
	if c.rateless {
		evidence[0] = fmt.Sprintf("it takes %.2f cores", share*c.cpu.total)
	}
	if a := c.Loaded.Activity; a != nil && a.Procs > 0 {
		evidence = append(evidence, fmt.Sprintf("the service's processors (GOMAXPROCS %d) are %s busy", a.Procs, stats.FormatShare(min(c.utilization(), 1))))
	}
	return evidence
}

func (c *evidenceCase) serialization(cause *cpuCause, share float64) Finding {
	site := cause.site()
	verb, fix := "encoding", "Encode less at %s: keep the encoded bytes of what rarely changes, send fewer fields or items, and use concrete structs, not maps or interfaces."
	if cause.decoding {
		verb, fix = "decoding", "Decode less at %s: decode once what doesn't change, and decode into a struct with only the fields you use, not a map."
	}
	f := Finding{
		ID: "serialization", Share: share, Site: site, weight: usesCPU + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to %s %s at %s.", stats.FormatShare(share), verb, cause.format, site),
		Evidence: c.cpuEvidence(share),
		Fix:      fmt.Sprintf(fix, site),
	}
	if memory := c.cpu.memoryCost(cause) / c.cpu.total; memory >= 0.05 && cause.allocated.total > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("it allocates %s %s, which takes %s of the CPU", stats.FormatBytes(cause.allocated.total), c.each(), stats.FormatShare(memory)))
	}
	return f
}

func (c *evidenceCase) hotspot(cause *cpuCause, share float64) Finding {
	line := cause.computing.top()
	f := Finding{
		ID: "cpu-hotspot", Share: share, Site: line.key, weight: usesCPU + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to %s, at %s", stats.FormatShare(share), shortName(cause.function), line.key),
		Evidence: c.cpuEvidence(share),
		Fix:      fmt.Sprintf("Do the work at %s less often (cache its result, or compute it ahead of the request) or by a cheaper method. If it is all needed, add cores.", line.key),
	}
	if callee := cause.callees.top(); callee.amount > cause.computing.total/2 {
		f.Summary += ", which calls " + shortName(callee.key)
	}
	f.Summary += "."
	return f
}

// spreadHotspot looks for the innermost function of the user's that, with the
// others of theirs that it calls, has twice the dominant share.
func (c *evidenceCase) spreadHotspot() []Finding {
	var functions ranking[string]
	lines := map[string]*ranking[Site]{}
	countedIn := map[string]int{} // the last sample that had each function, from one
	for n, s := range c.cpu.samples {
		if isServing(s.Stack) || has(s.Stack, "syscall.") {
			continue
		}
		o := originOf(s.Stack)
		for _, f := range s.Stack {
			if containsAny(f.Func, dispatchers) { // further out is middleware
				break
			}
			if countedIn[f.Func] <= n && o.own(f) {
				if countedIn[f.Func] = n + 1; lines[f.Func] == nil {
					lines[f.Func] = new(ranking[Site])
				}
				functions.add(f.Func, s.Value)
				lines[f.Func].add(ownSite(f), s.Value)
			}
		}
	}
	for _, e := range slices.Backward(functions.sorted()) {
		if share := e.amount / c.cpu.total; share >= 2*dominant {
			return []Finding{c.hotspot(&cpuCause{causeKey: causeKey{function: e.key}, computing: *lines[e.key]}, share)}
		}
	}
	return nil
}

// site is the line that computes most or, if next to nothing is computed, allocates most.
func (c *cpuCause) site() Site {
	if c.computing.total < c.malloc.total/4 || c.computing.total == 0 {
		return c.allocatingSite()
	}
	return c.computing.top().key
}

func (c *cpuCause) allocatingSite() Site { return cmp.Or(c.allocated.top().key, c.malloc.top().key) }

func (c *evidenceCase) repeatedSetup(cause *cpuCause, share float64) Finding {
	site := cause.site()
	f := Finding{
		ID: "repeated-setup", Share: share, Site: site, weight: usesCPU + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to building %s anew for each request, at %s.", stats.FormatShare(share), cause.setup, site),
		Evidence: append(c.cpuEvidence(share), c.collectorEvidence()...),
		Fix:      fmt.Sprintf("Build what %s needs once, at start-up. Keep what can't be shared, such as a compressor, in a sync.Pool and Reset it.", site),
	}
	if cause.setup == aCompressor {
		f.Evidence = append(f.Evidence, "a gzip or zlib writer is built at its first write, so look for the NewWriter at or before that line")
	}
	return f
}

func (c *evidenceCase) costlyLogging(cause *cpuCause, share float64) Finding {
	site := cause.site()
	return Finding{
		ID: "sync-logging", Share: share, Site: site, weight: usesCPU + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to logging at %s.", stats.FormatShare(share), site),
		Evidence: c.cpuEvidence(share),
		Fix:      loggingFix(site),
	}
}

func (c *evidenceCase) tlsHandshakes(share float64) Finding {
	f := Finding{
		ID: "tls-handshakes", Share: share, weight: rootCause + share, frees: share * c.cpu.total,
		Summary:  fmt.Sprintf("%s of the CPU goes to TLS handshakes.", stats.FormatShare(share)),
		Evidence: c.cpuEvidence(share),
		Fix:      "Keep connections alive, so that one handshake serves many requests. For the rest, allow session resumption, and prefer an ECDSA certificate to RSA.",
	}
	if dialsPerRequest(c.Loaded) >= dialsOften {
		f.Site = c.topSite(callsOut)
		f.Summary = fmt.Sprintf("%s of the CPU goes to TLS handshakes for the call at %s, which keeps making new connections.", stats.FormatShare(share), f.Site)
	}
	return f
}

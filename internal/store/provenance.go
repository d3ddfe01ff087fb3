package store

// Provenance is what a run's figures depend on besides the target's code.
type Provenance struct {
	// Commit is of the package that was built, or else of the working directory.
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"` // tracked files had changes
	// Environment is a started service's settings of the Go runtime, and no others.
	Environment map[string]string `json:"environment,omitempty"`
	Settings    Settings          `json:"settings"`
	Hardware    Hardware          `json:"hardware"`
}

// Settings is what shaped the load and is not among its figures.
type Settings struct {
	TimeoutSeconds float64 `json:"timeout_seconds"`
	WarmupSeconds  float64 `json:"warmup_seconds"`
	Observed       bool    `json:"observed"`
}

// Hardware is the machine that brunt ran on.
type Hardware struct {
	System      string `json:"system"` // "linux/amd64"
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}

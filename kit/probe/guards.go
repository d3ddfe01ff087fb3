package probe

// Guard is the state of something that protects a service, such as a limiter.
type Guard struct {
	State   string             `json:"state"` // in a word or two
	Calls   uint64             `json:"calls"` // since the start, with those refused
	Refused uint64             `json:"refused"`
	Figures map[string]float64 `json:"figures,omitempty"` // all finite
	// HotKeys is those that a store was asked for most in the last second, the hottest first.
	HotKeys []HotKey `json:"hot_keys,omitempty"`
}

// HotKey is a key that takes much of a store's time.
type HotKey struct {
	Key       string  `json:"key"` // with no secret in it
	PerSecond float64 `json:"per_second"`
	Share     float64 `json:"share"` // the key's share of the commands that were sent
}

// RegisterGuard reports a guard under name, in place of any earlier one, until the
// returned function is called. report may be called from any goroutine.
func RegisterGuard(name string, report func() Guard) (unregister func()) {
	return guards.add(name, &report)
}

var guards registry[func() Guard]

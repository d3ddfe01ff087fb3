package upstream

import (
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

// Pick chooses among the servers that have not been tried, and returns nil if all of those have failed their
// checks. One that is ejected, or whose checks only found its port closed, is a last resort. key is for hashing.
func (u *Upstream) Pick(key string, tried []*Server) (best *Server) {
	servers := u.Servers()
	if len(servers) == 1 && len(tried) == 0 && !servers[0].down.Load() {
		return servers[0]
	}
	hash := rand.Uint64()
	if u.Balance == config.Hash {
		hash = xxhash.Sum64String(key)
	}
	// A server that is starting slowly takes the requests whose lot is under its share.
	lot := float64(hash>>11) / (1 << 53)
	judge := func(s *Server) healthRank {
		if slices.Contains(tried, s) {
			return unfit
		}
		return s.standing(lot, u.SlowStart)
	}
	// The turns of the unfit are used up, or the server after one would get them all.
	first := 0
	for i := 0; i < len(servers) && u.Balance != config.Hash; i++ {
		first = int(u.turn.Add(1) % uint32(len(servers)))
		if judge(servers[first]) == fit {
			break
		}
	}
	bestRank, minCost := unfit, uint64(0)
	for i := range servers {
		s, cost := servers[(first+i)%len(servers)], uint64(0)
		switch u.Balance {
		case config.LeastLoaded:
			cost = uint64(s.inFlight.Load())
		case config.Hash: // by rendezvous: only a lost server's keys move, and replicas agree
			cost = scramble(hash ^ s.hash)
		}
		if standing := judge(s); standing < bestRank || standing == bestRank && cost < minCost {
			best, bestRank, minCost = s, standing, cost
		}
	}
	return best
}

func scramble(n uint64) uint64 {
	for range 3 {
		n = (n ^ n>>31) * 0x9e3779b97f4a7c15
	}
	return n
}

package experiment

import "github.com/brunt-dev/brunt/internal/store"

// bisect searches n strengths, from the mildest to the harshest. It returns the harshest that held, or -1, and the next
// one, which is n or else failed twice. Noise may fail a step, but can't pass one. try also reports whether to go on,
// and isComplete says that the search was not cut short.
func bisect(n int, try func(int) (verdict store.Verdict, goOn bool)) (held, failed int, isComplete bool) {
	held = -1
	// upperBounds is a stack of the strengths that failed, with the mildest on top.
	upperBounds := []int{n}
	failures := map[int]int{n: 2}
	for {
		failed = upperBounds[len(upperBounds)-1]
		i := (held + failed + 1) / 2
		if i == failed && failures[i] > 1 {
			return held, failed, true
		}
		verdict, goOn := try(i)
		switch verdict {
		case store.Inconclusive:
			return held, failed, false
		case store.Pass:
			held = i
			if i == failed {
				upperBounds = upperBounds[:len(upperBounds)-1]
			}
		default:
			failures[i]++
			if i < failed {
				upperBounds = append(upperBounds, i)
			}
		}
		if !goOn {
			return held, upperBounds[len(upperBounds)-1], false
		}
	}
}

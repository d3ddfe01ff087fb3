package load

import "slices"

// Share is one generator's place among several that carry out a plan together. The zero value is the whole.
type Share struct{ Index, Of int }

func (s Share) among() int { return max(s.Of, 1) }

// Count is how many of so many things are its own, when they are dealt out in turn.
func (s Share) Count(total int) int { return int(share(uint64(total), s.Index, s.among())) }

// Nth is the number, among all, of the n-th thing that it is dealt. Both count from zero.
func (s Share) Nth(n int64) int64 { return n*int64(s.among()) + int64(s.Index) }

// Has reports whether it is dealt the thing of that number.
func (s Share) Has(number int64) bool { return number%int64(s.among()) == int64(s.Index) }

// share is loop's part when total is dealt out among loops.
func share(total uint64, loop, loops int) uint64 {
	return (total + uint64(loops-1-loop)) / uint64(loops)
}

// forLoop gives a closed plan its own users and count. An open one's starts are dealt by its schedule.
func (p Plan) forLoop() Plan {
	if p.Open() || p.Share.Of <= 1 {
		return p
	}
	users := p.Users
	p.Users = p.Share.Count(users)
	if p.Count > 0 && p.Users > 0 {
		p.Count = share(p.Count, p.Share.Index, min(p.Share.Of, users))
		if p.Count == 0 {
			p.Users = 0
		}
	}
	return p
}

// scaled is about the plan that a share has carried out, for judging how it did.
func (p Plan) scaled() Plan {
	of := float64(p.Share.among())
	p.Rate, p.Stages = p.Rate/of, slices.Clone(p.Stages)
	for i := range p.Stages {
		p.Stages[i].From /= of
		p.Stages[i].To /= of
	}
	return p
}

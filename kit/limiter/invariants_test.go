package limiter

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// job is a caller of the scheduler, from its arrival until it has finished or withdrawn.
type job struct {
	request          *request
	arrived          time.Duration
	endsAt, leavesAt time.Duration
	gone             bool
}

func (j *job) Err() error {
	if j.gone {
		return context.Canceled
	}
	return nil
}

// randomRun does random things to a scheduler, in periods that each have their own kind of traffic.
type randomRun struct {
	*testing.T
	random    *rand.Rand
	scheduler *scheduler
	now       time.Duration
	jobs      []*job

	gap, takes, patience time.Duration
	underPressure        bool
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestRandomOperationsKeepTheInvariants(t *testing.T) {
	const seeds, steps, period = 40, 4000, 400
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		options := Options{
			Min: oneOf(random, 0, 3), Max: oneOf(random, 0, 8, 50), MaxQueue: oneOf(random, 5, 100),
			MaxWait: oneOf(random, 0, 200*time.Millisecond), Remote: seed%2 == 0,
		}
		run := randomRun{T: t, random: random, scheduler: newScheduler(options.withDefaults(), wake)}
		for step := range steps {
			if step%period == 0 {
				run.changeTraffic()
			}
			run.step()
			run.checkCounters()
			run.checkRequests()
			if t.Failed() {
				t.Fatalf("seed %d, step %d", seed, step)
			}
		}
	}
}

func (r *randomRun) changeTraffic() {
	r.gap = oneOf(r.random, time.Millisecond, 5*time.Millisecond, 20*time.Millisecond)
	r.takes = oneOf(r.random, time.Millisecond, 20*time.Millisecond, 300*time.Millisecond)
	r.patience = oneOf(r.random, 150*time.Millisecond, time.Second, time.Minute)
	r.underPressure = r.random.IntN(10) == 0
}

func (r *randomRun) upTo(d time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(d)))
}

func (r *randomRun) step() {
	r.now += r.upTo(r.gap)
	r.jobs = slices.DeleteFunc(r.jobs, r.advance)
	r.arrive()
	r.scheduler.tick(r.now)
}

func (r *randomRun) arrive() {
	j := &job{leavesAt: r.now + r.patience}
	a := arrival{
		priority: oneOf(r.random, Low, Normal, Critical), class: oneOf[Class](r.random, 0, 0, 0, 1, 2),
		budget: oneOf(r.random, 0, r.patience), underPressure: r.underPressure,
	}
	if !r.scheduler.options.Remote {
		a.caller = j
	}
	j.request = r.scheduler.arrive(r.now, a)
	if j.request != nil {
		j.arrived = j.request.arrived
		r.jobs = append(r.jobs, j)
	}
}

// advance does what is due for a job, and reports whether that was the end of it.
func (r *randomRun) advance(j *job) bool {
	s, request := r.scheduler, j.request
	j.gone = r.now >= j.leavesAt
	if j.endsAt == 0 {
		if request.queued && !request.waiting {
			<-request.answered
		}
		if request.refused || request.queued && j.gone {
			s.withdraw(r.now, request)
			return true
		}
		if !request.waiting {
			j.endsAt = r.now + r.workOf(request)
		}
		return false
	}
	switch {
	case j.gone && (s.options.Remote || r.now >= j.endsAt):
		s.finish(r.now, request, abandoned)
	case r.now >= j.endsAt:
		s.finish(r.now, request, oneOf(r.random, served, served, served, served, served, served, errored, ignored))
	default:
		return false
	}
	return true
}

// workOf makes class 1 slow enough to move lanes, and all work slower as more is in flight.
func (r *randomRun) workOf(request *request) time.Duration {
	work := (r.takes + r.upTo(r.takes)) * time.Duration(1+r.scheduler.inFlight/10)
	if request.class == &r.scheduler.classes[1] {
		return 20 * work
	}
	return work
}

func (r *randomRun) expect(name string, got, want int) {
	if got != want {
		r.Errorf("%s is %d, want %d", name, got, want)
	}
}

// checkCounters counts everything afresh.
func (r *randomRun) checkCounters() {
	s := r.scheduler
	var inFlight, waiting int
	var inClass [3]int
	var unwanted [lanes]int
	for _, j := range r.jobs {
		request := j.request
		switch {
		case request.waiting:
			waiting++
		case !request.refused:
			inFlight++
			for i := range inClass {
				if request.class == &s.classes[i] {
					inClass[i]++
				}
			}
			if request.detached && request.lingers && request.release == request.lane.releases {
				unwanted[request.lane.index]++
			}
		}
	}
	r.expect("inFlight", s.inFlight, inFlight)
	r.expect("waiting", s.waiting, waiting)
	if inFlight > s.options.Max || waiting > s.options.MaxQueue {
		r.Errorf("%d in flight and %d waiting, with %+v", inFlight, waiting, s.options)
	}
	for i, want := range inClass {
		r.expect("a class's inFlight", s.classes[i].inFlight, want)
	}
	for i := range s.lanes {
		r.checkLane(&s.lanes[i], unwanted[i])
	}
}

func (r *randomRun) checkLane(l *lane, unwanted int) {
	counted, extras := unwanted, 0
	for request := l.admitted.oldest; request != nil; request = request.next {
		if request.outcome == running || request.lingers {
			counted++
			if request.extra {
				extras++
			}
		}
		if request.outcome != running && request.caller != nil {
			r.Error("work that has ended keeps its context")
		}
	}
	r.expect("counted", l.counted, counted)
	r.expect("extras", l.extras, extras)
	r.expect("unwanted", l.unwanted, unwanted)
	r.expect("a lane's waiting", l.waiting, l.ahead(Low))
	c := &l.control
	if sum := c.limit + c.baseline.latency + c.baseline.noise + c.spread; math.IsNaN(sum) || math.IsInf(sum, 0) {
		r.Errorf("the control is not finite: %+v", *c)
	}
	if l.limit() < c.min || l.limit() > c.max {
		r.Errorf("the limit is %d, outside %d to %d", l.limit(), c.min, c.max)
	}
}

// checkRequests looks for a request that was reused too soon, and for a wrong wake-up.
func (r *randomRun) checkRequests() {
	for _, j := range r.jobs {
		request := j.request
		if request.arrived != j.arrived || request.outcome != running {
			r.Error("a request has ended while its caller holds it")
		}
		wakeUps := 0
		if request.queued && !request.waiting && j.endsAt == 0 {
			wakeUps = 1
		}
		r.expect("the count of wake-ups", len(request.answered), wakeUps)
	}
	if free := r.scheduler.pool.free; free != nil {
		isHeld := slices.ContainsFunc(r.jobs, func(j *job) bool { return j.request == free })
		if isHeld || free.caller != nil || len(free.answered) > 0 {
			r.Error("a request in the pool is still in use")
		}
	}
}

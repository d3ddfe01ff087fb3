// Package thresholds has every number that a diagnosis turns on, with its unit and its reason. Shares are fractions of
// one. Nothing here is particular to any service.
package thresholds

// Ratios that many decisions share.
const (
	// Majority is the share above which one thing stands for the whole. It is a little over half, so that a tie
	// between two doesn't pass for it.
	Majority = 0.55
	// Slowdown is how many times longer something must take under load to be called slower. Less is within the
	// difference between two steps on a shared machine.
	Slowdown = 1.5
	// NegligibleShare is a share of the CPU or of a request's time that is not worth modelling.
	NegligibleShare = 0.03
)

// Counting requests.
const (
	// MinRate, in requests a second, stands in for a rate of zero, so that times for a request stay finite.
	MinRate = 0.1
	// MinCountedRate, in requests a second, is the lowest that a short trace can measure.
	MinCountedRate = 3
	// MinRatelessInFlight, in requests, is what brunt's own fetches account for in a service with no other traffic.
	MinRatelessInFlight = 0.5
	// MinRatelessWaiters, in goroutines, is the shortest queue that counts when there is no rate to compare it with.
	MinRatelessWaiters = 4
	// KnownServerShare is the part of the load that known servers must answer, or else the server is inferred.
	KnownServerShare = 0.1
	// InferredServerShare is how often goroutines must use sockets, for each request, to be taken for a server.
	InferredServerShare = 0.3
	// TruncatedStack, in frames, is the depth from which a profile may have cut off a stack's root.
	TruncatedStack = 60
)

// Whether the observed process got the load, in its socket writes for each request that was answered.
const (
	// WrongProcessWrites is too few for it to have answered.
	WrongProcessWrites = 0.1
	// PartialLoadWrites is too few for it to have answered all.
	PartialLoadWrites = 0.6
	// BusyProcessWrites is so many that they may be calls to dependencies, which share writes as the load rises.
	BusyProcessWrites = 3
	// UnmovedWrites is the least rise, for each request more, in a process that follows the load.
	UnmovedWrites = 0.05
	// OtherTrafficRatio and OtherTrafficRate, in requests a second, are the traffic beside brunt's that gets a warning.
	OtherTrafficRatio = 1.5
	OtherTrafficRate  = 20
	// IdleReplicaShare is the part of the load below which one of several processes is left out.
	IdleReplicaShare = 0.02
	// MinorProcessShare is the part of the waiting requests below which a process is not why they wait.
	MinorProcessShare = 0.25
)

// Waits.
const (
	// LoadAddsTime is how many times longer a request must take under load for the growth to be looked at, rather
	// than what was there all along.
	LoadAddsTime = 1.3
	// WaitExplains is the share of that growth, or of the slowest requests' time, that makes a wait a cause.
	WaitExplains = 0.25
	// StallRatio is how many times the mean the slowest requests must take to be judged on their own.
	StallRatio = 10
	// QueueDominates and MinQueueSeconds are the share and the length of a wait that is reported although the service
	// met its SLO. LongQueueSeconds is a length that need not have grown with load.
	QueueDominates   = 0.5
	MinQueueSeconds  = 0.002
	LongQueueSeconds = 0.02
	// StandingQueue, in waiters for each server, is more than a resource with room to spare has on average.
	StandingQueue = 4
	// MaxHelperDepth is how many goroutines a wait is followed through, and how many helpers a release may be from
	// its acquisition.
	MaxHelperDepth = 3
	// WorkersBusy is the share of their time at work above which workers have a queue.
	WorkersBusy = 0.9
	// BatchTurns is the most turns that a request waits for a worker that takes a whole batch each time.
	BatchTurns = 2.5
)

// Requests that wait by design.
const (
	// OutlastsTrace is the share of the trace that a wait on the network must last to be a stream.
	OutlastsTrace = 0.9
	// LongPollSeconds, or LongPollTraceShare of a short trace, is the least that a wait for an event lasts.
	LongPollSeconds    = 0.25
	LongPollTraceShare = 0.4
	// StreamWorkShare is the share of such a wait that may be real work by helpers.
	StreamWorkShare = 0.1
)

// The CPU.
const (
	// ProcessorsFull is the utilization at which queues for a processor dominate. ProcessorsNearlyFull counts as that
	// if the service also wants all its cores, and ProcessorsBusy if requests plainly queue for them.
	ProcessorsFull       = 0.85
	ProcessorsNearlyFull = 0.75
	ProcessorsBusy       = 0.6
	// CoresFull is the same for cores, by the kernel's figures.
	CoresFull = 0.9
	// CoresExhausted is the share in use at which the cores are the limit even beside another resource that is full.
	CoresExhausted = 0.96
	// FullByDemand is the utilization, by the healthy step's demands, at which a queue is no effect of a busy CPU.
	FullByDemand = 0.7
	// MaxContention bounds how many times longer work takes on a busy machine, and ContendedSeconds is how much of a
	// call is such work.
	MaxContention    = 5
	ContendedSeconds = 0.001
	// MaxStretch bounds the same for one holder's computing, which is preempted less than the service's other threads.
	MaxStretch = 2
	// QuickCallCPU, in seconds, is about what a server spends on a call that needs no real work. SlowCallRatio times
	// the median call is one that does.
	QuickCallCPU  = 0.0002
	SlowCallRatio = 2
	// MinTransientRequests, in one trace, is too many for a route to be missing from the healthy step by chance.
	MinTransientRequests = 10
	// CrowdedRunQueue is the threads that wait for each core when other processes share them.
	CrowdedRunQueue = 0.5
	// StarvedShare and StarvedRunQueue, for each core, mark a service that other processes keep from its cores.
	StarvedShare    = 0.4
	StarvedRunQueue = 0.3
	// LongRunQueueSeconds is a wait for a processor that no scheduler's delay explains.
	LongRunQueueSeconds = 0.01
	// ComputeDominates is the share of a slow request's time on the CPU that makes computing the cause, given
	// MinCPUBoundCores in use or LongComputeSeconds for each request.
	ComputeDominates   = 0.6
	MinCPUBoundCores   = 0.5
	LongComputeSeconds = 0.005
	// CPUCostShare is the least share of the service's CPU that makes a cost worth naming. A profile of some hundred
	// samples can't rank smaller ones.
	CPUCostShare = 0.2
	// OverloadOnlyRatio is how many times more a cost must be, for each request, than when healthy, to be an effect of
	// the overload and not its cause. MinHealthyCores is the least profile to judge that by.
	OverloadOnlyRatio = 4
	MinHealthyCores   = 0.1
	// LockHeldUnderFullCPU is the share of the time that a lock must be held to count when the CPU is full, since a
	// holder that loses its processor makes a queue at any lock.
	LockHeldUnderFullCPU = 0.5
	// MaxCPUCosts and MaxCallDepth bound the search of the call tree.
	MaxCPUCosts  = 12
	MaxCallDepth = 64
)

// Choosing the line.
const (
	// HelperCallers is how many different lines must call a function for it to be a shared helper, where neither the
	// source nor the statements tell.
	HelperCallers = 3
	// SoleShare is the share of a cost through one caller above which the others are strays.
	SoleShare = 0.9
	// DispatchCallees is how many different functions one line must call to be middleware.
	DispatchCallees = 3
)

// Calls, pools and connections.
const (
	// DemandShare is the least share of a bottleneck that makes a call, a loop or a job its cause.
	DemandShare = 0.15
	// HolderShare is the same for one holder of a pool or a limit, where a larger one would be the simpler fix.
	HolderShare = 0.35
	// RareCallShare is the share of a pool's calls below which a statement that holds most of it is the odd one out.
	RareCallShare = 0.25
	// ManyCalls, from one path in one request, is a loop.
	ManyCalls = 4
	// RetryShare is the share of a call's round trips that must repeat a failed one.
	RetryShare = 0.3
	// RetriedCalls, from one retry loop in one request, is as many repeats as first attempts.
	RetriedCalls = 2
	// SlowCommandShare is the share of Redis's one thread that a command must take for others to queue behind it.
	// QuickCommandSeconds is about what any other command takes there.
	SlowCommandShare    = 0.25
	QuickCommandSeconds = 0.00002
	// BlockingSeconds is longer than a call or a transaction takes for want of a core alone.
	BlockingSeconds = 0.03
	// FrequentCalls, in one trace, is enough that some would wait for a full pool.
	FrequentCalls = 30
	// MinorPoolShare is the share of the longest queue below which a queue is taken to be at the same pool.
	MinorPoolShare = 0.2
	// SameQueueRatio is how far a pool's own count of its waiters may be from the trace's.
	SameQueueRatio = 3
	// PoolInUseShare is the share of its connections in use in a pool that reports itself full.
	PoolInUseShare = 0.8
	// MinAbandoned, in connections, is the least that is taken for a leak. AbandonedRatio is how many times more must
	// be open than are worked on, without the hooks.
	MinAbandoned   = 0.5
	AbandonedRatio = 4
	// DeadPoolBusy, in connections, is too little use for any pool to be full of working connections.
	DeadPoolBusy = 0.1
	// DialsOften, for each request, is more new connections than a growing queue explains. DialsAlways is one each.
	DialsOften  = 0.3
	DialsAlways = 0.9
	// MinDialRate, a second, and ConnectingShare, of the time spent with a dependency, mark connections that are few
	// but costly, as a database's are.
	MinDialRate     = 20
	ConnectingShare = 0.25
	// QuickCallSeconds is too short a call for the dependency to have done much but set up its connection.
	QuickCallSeconds = 0.001
	// ChanceOfWaiting is what a pool or a set of workers is sized for.
	ChanceOfWaiting = 0.1
	// ManyHolders at once are more than one lock could have, even with the error of sampling.
	ManyHolders = 2
	// HotKeyShare of a store's commands on one key is more than sharding can spread.
	HotKeyShare = 0.25
	// StampedeCallers make one call at once, in a stampede that takes StampedeShare of a request's time.
	StampedeCallers = 8
	StampedeShare   = 0.4
	// MaxMissShare is the most of a cache's lookups that may miss, for it to be a cache that mostly hits.
	MaxMissShare = 0.5
	// StampedeIdleRatio is how much more of the time than a queue would leave must pass with no miss under way. It is a
	// margin for chance.
	StampedeIdleRatio = 1.25
	// StampedeMissGrowth is how many times more of the requests make a call under load, once its cache has stopped
	// working.
	StampedeMissGrowth = 4
)

// Blocking in the kernel.
const (
	// SyncsOften, for each request, is more fsyncs than batching would leave.
	SyncsOften = 0.3
	// ManyThreads blocked in system calls, for BlockedShare of a request's time, is a pile-up. PileupThreads is one
	// even in a service that meets its SLO.
	ManyThreads   = 16
	PileupThreads = 64
	BlockedShare  = 0.3
	// AcceptLoopBusy is the share of its time outside accept at which an accept loop falls behind.
	AcceptLoopBusy = 0.8
	// OverflowShare, of requests, is the listen overflows that are not another process's noise.
	OverflowShare = 0.005
	// DescriptorsFull is the share of the limit in use.
	DescriptorsFull = 0.95
	// ThrottledOften and ThrottledSometimes are shares of scheduling periods. The second counts under overload.
	ThrottledOften     = 0.5
	ThrottledSometimes = 0.2
)

// The garbage collector.
const (
	// BusyCollector is its share of the CPU that is worth naming.
	BusyCollector = 0.15
	// HeavyAllocation, in bytes a request, makes allocating less the better cure than collecting less often.
	HeavyAllocation = 32 << 10
	// SmallHeap and DefaultMinGoal, the least goal at GOGC=100, are in bytes.
	SmallHeap      = 64 << 20
	DefaultMinGoal = 4 << 20
	// LowGOGCMinGoal is the share of DefaultMinGoal, and LowGOGCRoom the ratio of goal to live heap, that only a low
	// GOGC or a memory limit gives.
	LowGOGCMinGoal = 0.85
	LowGOGCRoom    = 1.55
	// NearLimit is the goal's share of GOMEMLIMIT at which the limit sets it. Where the limit is not known, NoRoom
	// above a heap of MinLimitedHeap bytes shows one, since nobody sets GOGC that low.
	NearLimit      = 0.7
	NoRoom         = 1.04
	MinLimitedHeap = 16 << 20
	// SomeCycles and ManyCycles are collections a second: the first is too many with a low GOGC, the second otherwise.
	SomeCycles = 2
	ManyCycles = 10
)

// Growth.
const (
	// KeepsPace is the share of its earlier pace that growth must keep to be a leak. A warm-up slows down more.
	KeepsPace = 0.5
	// WasGrowing is the share of its later pace that it must have had earlier, or else an overload's queues did it.
	WasGrowing = 0.25
	// MinLeakedCount, of goroutines or descriptors, and MinLeakedPerRequest are above what a pool settles at.
	MinLeakedCount      = 50
	MinLeakedPerRequest = 0.01
	// HeapSample is the bytes that one sample of a heap profile stands for.
	HeapSample = 512 << 10
	// MinLeakedSampled and MinLeakedExact are in bytes. The profile alone needs a dozen samples.
	MinLeakedSampled = 12 * HeapSample
	MinLeakedExact   = 4 * HeapSample
	// MinStepGrowth, in bytes, is more than a heap at rest differs by from one step to the next.
	MinStepGrowth = 512 << 10
	// MinSeriesBytes is more than a fixed set of metric series takes.
	MinSeriesBytes = 3 * HeapSample
	// MinLeakedBytesPerRequest is less than any entry in a map.
	MinLeakedBytesPerRequest = 64
	// MaxBytesKept is more memory than one leaked goroutine, descriptor or connection usually keeps. SeriesOverhead is
	// how many times its own size a metric series may keep in labels that were allocated elsewhere.
	MaxBytesKept   = 256 << 10
	SeriesOverhead = 4
	// ProfileExplains is the share of the heap's exact growth that the profile must place.
	ProfileExplains = 0.4
)

// Gains.
const (
	// MinGain is the least that is worth a finding, and MinMachineShare the least share of the machine's CPU.
	MinGain         = 1.1
	MinMachineShare = 0.1
	// LeakRank is the gain that a leak ranks as. A larger one is what stops the service now, and comes first.
	LeakRank = 1.25
	// SymptomShare is how much of one finding's demand another's fix must remove to explain it.
	SymptomShare = 0.4
	// UsableCores is the share of the cores that can be in use before queues break an SLO.
	UsableCores = 0.95
	// MinMeasurableCores is some ten samples of a profile.
	MinMeasurableCores = 0.03
	// BatchingExponent and WakeCost say how much cheaper the passing of messages gets at a higher rate: by the rate's
	// growth to that power, and by that much for the share of the cores that was idle. MaxSaving bounds both together.
	// They were fitted on shop and tracker in test/accuracy/apps.
	BatchingExponent = 0.35
	WakeCost         = 1.5
	MaxSaving        = 2.3
	// MinSustainedShare bounds the correction for routes that finish while others queue.
	MinSustainedShare = 0.5
	// MinLockUse is the share of the time that a lock with no real queue must be held to be a possible next limit.
	// MinLockWaiters is about the mean queue of a lock that is held so much.
	MinLockUse     = 0.25
	MinLockWaiters = 0.04
	// MaxJobShortfall bounds how many times more a background job is taken to do without an overload in its way.
	MaxJobShortfall = 10
	// GainSpread and GainSpreadExponent give a gain's range: GainSpread × gain^GainSpreadExponent either way.
	GainSpread         = 1.15
	GainSpreadExponent = 0.25
	// FarGain is a gain beyond which some limit that has no queue yet, and so can't be seen, is likely to come first.
	// The rest of a larger gain counts only to the power of FarGainExponent, and the whole of it is the range's top.
	FarGain         = 4
	FarGainExponent = 0.3

	// MaxRemoved is the share of a cost that goes when it is cached, moved or done once. MuchRemoved is the share
	// that goes when it is only made cheaper, and HalfRemoved is for advice that may or may not remove the work.
	MaxRemoved  = 0.9
	MuchRemoved = 0.75
	HalfRemoved = 0.5
	// BatchCost is what one call for all the items costs, in calls for one.
	BatchCost = 2
)

// The checks that figures add up.
const (
	// InFlightRatio and InFlightSlack, in requests, are how far the requests inside the service may exceed those that
	// the generator waits for, since the two are counted over slightly different times.
	InFlightRatio = 1.3
	InFlightSlack = 2
	// ShareSlack is the rounding that a sum of shares is allowed.
	ShareSlack = 0.005
)

// Statements inside a database.
const (
	// CutStatementBytes is the length from which the hooks may have cut a statement, and CutWordBytes is how much of
	// its end may then be a part of a word.
	CutStatementBytes = 690
	CutWordBytes      = 24
	// A statement is another client's if before the load it had UnloadedCallShare of its calls under load. Where calls
	// are not counted it needs only UnloadedBusyShare of its time, which the load stretches.
	UnloadedCallShare = 0.5
	UnloadedBusyShare = 0.15
	// Without the hooks, a statement with MinJoinedShare of the server's time is joined to a call that is made within
	// JoinRateRatio times as often, and that takes at least its time over JoinTimeRatio. The two are measured over
	// different seconds, so differences below JoinNoise, as a logarithm, mean nothing.
	MinJoinedShare = 0.03
	JoinRateRatio  = 1.6
	JoinTimeRatio  = 2
	JoinNoise      = 0.15
	// LikelyJoinShare is how far the best call must stand out from the others that fit.
	LikelyJoinShare = 0.6
	// StatementOverhead is the CPU-seconds that an SQL server spends on a call outside its execution.
	StatementOverhead = 0.00006
	// SecondsPerByte is the CPU that Redis spends on sending a reply.
	SecondsPerByte = 4e-10
	// MaxCoreScale bounds how much more CPU than their own times statements are charged with. The rest is upkeep.
	MaxCoreScale = 2
	// SameMachineSlack is the share of the cores by which two readings of one machine may differ.
	SameMachineSlack = 0.15
	// MinBusySessions is the least work with which a database can be what holds a service back.
	MinBusySessions = 0.5
	// MinIndexedShare is the share of a server's time from which a statement's index is worth its cost to writes.
	MinIndexedShare = 0.04
	// NearlyAllRemoved is the most that an index is expected to remove.
	NearlyAllRemoved = 0.97
	// A statement is slow from SlowStatementSeconds, and a Redis command from SlowCommandSeconds. Each is about ten
	// times a lookup.
	SlowStatementSeconds = 0.0005
	SlowCommandSeconds   = 0.0001
	// ManyRows and LargeReplyBytes are far more than a page of results.
	ManyRows        = 250
	LargeReplyBytes = 32 << 10
	// SlowResultBytesPerSecond is less than a server's core formats and sends, even of many small values.
	SlowResultBytesPerSecond = 10e6
	// DecodingLines is how far after a call the decoding of its result is looked for, past a check for an error.
	DecodingLines = 12
	// BulkBytesPerSecond is the output below which a server's replies cost nothing to speak of.
	BulkBytesPerSecond = 4 << 20
	// ManyCountedCalls is for each request of all routes, where ManyCalls is for a request that makes any.
	ManyCountedCalls = 8
	// LockWaitShare is the share of a server's time from which lock waits are its trouble. When the cores are full,
	// some session must also be waiting for StandingLockQueue of the time.
	LockWaitShare     = 0.3
	StandingLockQueue = 0.7
	// RefusedShare is the share of calls finding no connection that would break a usual SLO.
	RefusedShare = 0.01
	// TinyPool is a size that no service under load should have.
	TinyPool = 2
	// SpareAtHalfLoad is the use of a machine at half of the capacity, below which its cores are not the limit.
	SpareAtHalfLoad = 0.4
)

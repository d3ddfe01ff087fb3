package stats

import "math"

// look is a point at which a sequential comparison may stop.
type look struct {
	pairs int
	share float64 // this look's share of the error rate
}

// looks is the interim analyses of a group-sequential design. Each spends a share of the error rate, and the last
// analysis has what is left, so by Bonferroni's inequality the whole comparison keeps that rate wherever it stops.
var looks = []look{
	{4, 0.1}, {6, 0.07}, {8, 0.05}, {10, 0.03}, {14, 0.1}, {20, 0.15}, {28, 0.1}, {40, 0.1}, {80, 0.05}, {160, 0.05},
}

// FirstLook is the fewest pairs from which a sequential comparison draws a conclusion.
const FirstLook = 4

// InterimAlpha is the part of alpha that an analysis after so many pairs may spend, if more pairs could follow. It is
// zero where the design has no analysis.
func InterimAlpha(pairs int, alpha float64) float64 {
	for _, l := range looks {
		if l.pairs == pairs {
			return l.share * alpha
		}
	}
	return 0
}

// FinalAlpha is the part of alpha that is left for a last analysis after so many pairs.
func FinalAlpha(pairs int, alpha float64) float64 {
	left := 1.0
	for _, l := range looks {
		if l.pairs < pairs {
			left -= l.share
		}
	}
	return left * alpha
}

// minDeviation is the least standard deviation that is believed of a few differences of logarithms. A handful of trials
// may agree closely by luck, all the more if their values come from a short list.
const minDeviation = 0.05

// SequentialShift is PairedShift, if the differences are enough for its rank test to bound them at alpha. Fewer get
// Student's interval, which can show a large change sooner. The differences must be of logarithms.
func SequentialShift(differences []float64, alpha float64) Shift {
	shift := PairedShift(differences, alpha)
	if !math.IsInf(shift.High, 0) || len(differences) < FirstLook {
		return shift
	}
	n := float64(len(differences))
	var mean, variance float64
	for _, d := range differences {
		mean += d / n
	}
	for _, d := range differences {
		variance += (d - mean) * (d - mean) / (n - 1)
	}
	margin := studentCritical(len(differences)-1, alpha) * max(math.Sqrt(variance), minDeviation) / math.Sqrt(n)
	return Shift{Estimate: mean, Low: mean - margin, High: mean + margin}
}

// studentCritical is the value that Student's t exceeds in size with the chance alpha.
func studentCritical(degrees int, alpha float64) float64 {
	low, high := 0.0, math.Pi/2
	for range 50 {
		angle := (low + high) / 2
		if 1-studentWithin(degrees, angle) > alpha {
			low = angle
		} else {
			high = angle
		}
	}
	return math.Sqrt(float64(degrees)) * math.Tan(high)
}

// studentWithin is the chance that the size of t is below √degrees × tan(angle). In terms of that angle the density is
// a power of its cosine, which the reduction formula integrates.
func studentWithin(degrees int, angle float64) float64 {
	sin, cos := math.Sincos(angle)
	part, whole, power := angle, math.Pi/2, 0
	if degrees%2 == 0 {
		part, whole, power = sin, 1, 1
	}
	for power += 2; power < degrees; power += 2 {
		n := float64(power)
		part = math.Pow(cos, n-1)*sin/n + (n-1)/n*part
		whole *= (n - 1) / n
	}
	return part / whole
}

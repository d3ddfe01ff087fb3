package redact

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	rateSeed    = flag.Uint64("seed", 1, "seed of the tests that measure rates")
	rateSamples = flag.Int("samples", 30000, "number of texts of each kind in the tests that measure rates")
)

// checkRate fails if more than maxPercent of the texts that generate makes are wrong.
func checkRate(t *testing.T, name string, maxPercent float64, generate func(*rand.Rand) (text string, isWrong bool)) {
	t.Helper()
	r := rand.New(rand.NewPCG(*rateSeed, 7))
	var wrong []string
	for range *rateSamples {
		if text, isWrong := generate(r); isWrong {
			wrong = append(wrong, text)
		}
	}
	percent := 100 * float64(len(wrong)) / float64(*rateSamples)
	t.Logf("%s: %.4f%%", name, percent)
	if percent > maxPercent {
		t.Errorf("%s: over %v%%, such as %q", name, maxPercent, wrong[:min(len(wrong), 5)])
	}
}

// TestLeakRates uses tokens of the shortest length, which are the hardest to tell from words.
func TestLeakRates(t *testing.T) {
	for _, c := range []struct {
		name, prefix, alphabet string
		maxPercent             float64
	}{
		{"base64", "", lower + upper + digits + "+/", 0.025},
		{"base64 after a prefix", "sk_live_", lower + upper + digits + "+/", 0.03},
		{"base64url", "", lower + upper + digits + "-_", 0.02},
		{"lowercase, digits and separators", "", lower + digits + "-_", 0.06},
		{"the same after a prefix", "sk_live_", lower + digits + "-_", 0.25},
		{"capitals, digits and separators", "", upper + digits + "-_", 0.06},
		{"lowercase and separators", "", lower + "-_", 0.6},
		{"hex and hyphens", "", digits + "abcdef-", 0.1},
	} {
		checkRate(t, c.name, c.maxPercent, func(r *rand.Rand) (string, bool) {
			token := randomText(r, c.alphabet, minTokenLength)
			shown := Target("/hook/" + c.prefix + token + "/send")
			return shown, showsPartOf(shown, token, len(token)/2)
		})
	}
}

var (
	nouns = strings.Fields(`account basket booking catalog comment coupon customer delivery device invoice message order
		parcel payment photo product profile receipt refund review shipment tenant ticket upload user video wallet`)
	slugWords = strings.Fields(`a best build cheap coffee family for garden guide holiday how in kitchen of quick recipe
		running shoes summer the to travel vegan weekend why winter with your 10 2026`)
	metricWords = strings.Fields(`http grpc db jvm gc cpu tcp cache queue pool request response duration latency errors
		bytes seconds total count bucket p99 5xx active idle max`)
)

func joinRandom(r *rand.Rand, words []string, count int, separator string) string {
	chosen := make([]string, count)
	for i := range chosen {
		chosen[i] = words[r.IntN(len(words))]
	}
	return strings.Join(chosen, separator)
}

func TestHarmlessRates(t *testing.T) {
	const hex = digits + "abcdef"
	noun := func(r *rand.Rand) string { return nouns[r.IntN(len(nouns))] }
	for _, c := range []struct {
		name       string
		maxPercent float64
		generate   func(r *rand.Rand) string
	}{
		{"metric names", 0.3, func(r *rand.Rand) string { return joinRandom(r, metricWords, 3+r.IntN(4), "_") }},
		{"slugs", 0.1, func(r *rand.Rand) string { return joinRandom(r, slugWords, 3+r.IntN(6), "-") }},
		{"routes", 0.1, func(r *rand.Rand) string { return "v1/" + joinRandom(r, nouns, 2, "-") + "/" + noun(r) }},
		{"file names", 0.1, func(r *rand.Rand) string {
			return fmt.Sprintf("%s_2026-01-%02d.%s.js", joinRandom(r, nouns, 2, "_"), 1+r.IntN(31), randomText(r, hex, 8))
		}},
		{"order numbers", 0.1, func(r *rand.Rand) string {
			return strings.ToUpper(noun(r)) + "-2026-" + randomText(r, digits, 6) + "-" + randomText(r, upper+digits, 4)
		}},
		{"pod names", 0.1, func(r *rand.Rand) string {
			return noun(r) + "-" + randomText(r, "456789bcdf", 10) + "-" + randomText(r, "bcdfghjklmnpqrstvwxz2456789", 5)
		}},
		{"hex ids after a word", 0.1, func(r *rand.Rand) string { return noun(r) + "-" + randomText(r, hex, 16) }},
		{"base36 ids after a word", 3.5, func(r *rand.Rand) string {
			return noun(r) + "_" + randomText(r, lower+digits, 12+r.IntN(5))
		}},
		{"base62 ids between words", 0.1, func(r *rand.Rand) string {
			return noun(r) + "/" + randomText(r, lower+upper+digits, 8+r.IntN(9)) + "/" + noun(r)
		}},
	} {
		checkRate(t, c.name, c.maxPercent, func(r *rand.Rand) (string, bool) {
			target := "/api/" + c.generate(r)
			return target, logged(target) != target
		})
	}
}

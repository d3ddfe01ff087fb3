package stats

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/units"
)

var (
	conditionForm  = regexp.MustCompile(`^([a-z0-9.]+)(<=|>=|==|<|>|=)(.+)$`)
	percentileForm = regexp.MustCompile(`^p(\d{1,2})(?:\.(\d{1,4})|(9{1,4}))?$`)
)

// ParseSLO reads upper bounds such as "p99<100ms,errors<1%". Letter case and
// spaces don't matter.
func ParseSLO(text string) (SLO, error) { return parseConditions(text, "<") }

// ParseAbortConditions reads alarms such as "errors>20%" and returns their opposite:
// the SLO that holds for as long as none of them goes off.
func ParseAbortConditions(text string) (SLO, error) { return parseConditions(text, ">") }

func parseConditions(text, direction string) (SLO, error) {
	var slo SLO
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' }) {
		part = strings.Join(strings.Fields(part), "")
		if part == "" {
			continue
		}
		c, err := parseCondition(strings.ToLower(part), direction)
		if err != nil && strings.Count(part, direction) > 1 {
			return nil, errors.New("put a comma between two conditions")
		} else if err != nil {
			return nil, fmt.Errorf("%q: %w", part, err)
		}
		slo = append(slo, c)
	}
	if len(slo) == 0 {
		return nil, fmt.Errorf("no condition; write one like 'p99%[1]s100ms,errors%[1]s1%%'", direction)
	}
	return slo, nil
}

func parseCondition(text, direction string) (Condition, error) {
	m := conditionForm.FindStringSubmatch(text)
	if m == nil {
		return Condition{}, fmt.Errorf("write a condition like 'p99%[1]s100ms' or 'errors%[1]s1%%', in quotes so that the shell leaves %[1]s alone", direction)
	}
	c, err := parseMetric(m[1])
	if err != nil {
		return c, err
	}
	c.Limit, err = parseLimit(c.Metric, m[3])
	if err != nil {
		return c, err
	}
	switch op := m[2]; {
	case op == direction:
		c.Inclusive = direction == ">"
	case op == direction+"=":
		c.Inclusive = direction == "<"
	case op[0] == '=' && direction == "<" && c.Limit == 0:
		c.Inclusive = true
	default:
		return c, fmt.Errorf("use %[1]s or %[1]s= here", direction)
	}
	if c.Limit == 0 && !c.Inclusive {
		return c, errors.New("nothing is below zero; for no errors at all, write errors=0 in an SLO or errors>0 to abort")
	}
	return c, nil
}

func parseMetric(name string) (Condition, error) {
	switch name {
	case "errors", "error":
		return Condition{Metric: Errors}, nil
	case "mean", "avg":
		return Condition{Metric: Mean}, nil
	case "max", "p100":
		return Condition{Quantile: 1}, nil
	}
	// p999 is the usual short form of p99.9.
	if m := percentileForm.FindStringSubmatch(name); m != nil && (m[3] == "" || m[1] == "99") {
		if q, _ := strconv.ParseFloat(m[1]+"."+m[2]+m[3]+"e-2", 64); q > 0 {
			return Condition{Quantile: q}, nil
		}
	}
	return Condition{}, fmt.Errorf("%s is not a metric; use a percentile (p50, p99, p99.9), mean, max or errors", name)
}

func parseLimit(metric Metric, text string) (float64, error) {
	if metric != Errors {
		d, err := time.ParseDuration(text)
		if err != nil || d <= 0 || d > 24*time.Hour {
			return 0, errors.New("the limit must be a time with its unit, such as 100ms or 1.5s, up to 24h")
		}
		return float64(d), nil
	}
	const smallestShare = 1e-8 // Condition.String would print much less as zero.
	share, err := units.ParsePercent(text)
	tooSmall := share > 0 && share < smallestShare
	if err != nil || share > 1 || tooSmall {
		return 0, units.Advise(err, "the limit must be a percentage from 0%% to 100%%, such as 0.5%%")
	}
	return share, nil
}

package units

import (
	"errors"
	"fmt"
)

// ParsePercent reads a percentage, which may be over 100%, and returns it as a fraction: 0.3 for "30%".
// Only zero may lack the percent sign.
func ParsePercent(text string) (float64, error) {
	q, ok := parseQuantity(text)
	switch {
	case !ok || q.unit != "" && q.unit != "%":
		return 0, errors.New("write a percentage such as 25%")
	case q.unit == "%" || q.scaled(0) == 0:
		return q.scaled(-2), nil
	case q.scaled(0) <= 1:
		return 0, ambiguous(text, "the percentage "+q.text(2)+"%", q.text(0)+"%")
	}
	return 0, fmt.Errorf("write a percentage with its sign: %s%%", q.text(0))
}

// ParseShare reads a probability or a part of a whole, from 0 to 1. That is a percentage, or a fraction below 1 such as
// 0.3. A bare 1 is ambiguous, since people write it for 1% and for all.
func ParseShare(text string) (float64, error) {
	if q, ok := parseQuantity(text); ok && q.unit == "" && q.scaled(0) < 1 {
		return q.scaled(0), nil
	}
	share, err := ParsePercent(text)
	if err != nil || share > 1 {
		return 0, Advise(err, "write a share from 0%% to 100%%, such as 35%%")
	}
	return share, nil
}

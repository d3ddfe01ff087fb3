package units

import (
	"errors"
	"slices"
	"strings"
)

// bytesIn has each unit in lower case. A letter alone is binary, as it is to Docker and nginx.
var bytesIn = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

// hasLoneCapital reports whether the unit is one that is decimal to Kubernetes and binary to nginx.
func (q quantity) hasLoneCapital() bool {
	return slices.Contains([]string{"K", "M", "G", "T"}, q.unit)
}

// ParseSize reads a number of bytes. kB, MB, GB and TB are decimal. KiB or Ki and their like are binary, and so is a
// small letter alone, as in 512m. A capital letter alone, as in 10M, is ambiguous.
func ParseSize(text string) (float64, error) {
	q, ok := parseQuantity(text)
	if q.hasLoneCapital() {
		number := q.text(0) + q.unit
		return 0, ambiguous(text, number+"B (decimal)", number+"iB (binary)")
	}
	bytes, known := bytesIn[strings.ToLower(q.unit)]
	if !ok || !known {
		return 0, errors.New("write a size such as 64KiB or 10MB")
	}
	return q.scaled(0) * bytes, nil
}

// ParseContainerMemory is ParseSize for a container's memory limit. People copy that from a Kubernetes manifest, so a
// capital letter alone has the meaning that it has there: 2G is 2GB.
func ParseContainerMemory(text string) (float64, error) {
	if q, _ := parseQuantity(text); q.hasLoneCapital() {
		return ParseSize(q.text(0) + q.unit + "B")
	}
	return ParseSize(text)
}

// ParseBandwidth reads bytes a second. That is a size such as 500kB, or bits as in 10Mbit or 10Mbps. It may end in /s.
func ParseBandwidth(text string) (float64, error) {
	const bitsInByte = 8
	malformed := errors.New("write a bandwidth such as 500kB or 10Mbit")
	size := strings.TrimSuffix(strings.TrimSpace(text), "/s")
	q, ok := parseQuantity(size)
	if !ok {
		return 0, malformed
	}
	if q.hasLoneCapital() || strings.HasSuffix(q.unit, "b") {
		number := q.text(0) + strings.TrimSuffix(q.unit, "b")
		return 0, ambiguous(text, number+"bit for bits", number+"B for bytes")
	}
	for _, bits := range []string{"bit", "Bit", "bps"} {
		if prefix, found := strings.CutSuffix(q.unit, bits); found {
			bytes, known := bytesIn[strings.ToLower(prefix)+"b"]
			if !known {
				return 0, malformed
			}
			return q.scaled(0) * bytes / bitsInByte, nil
		}
	}
	bytes, err := ParseSize(size)
	if err != nil {
		return 0, malformed
	}
	return bytes, nil
}

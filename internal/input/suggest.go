package input

import "strings"

// Suggest is "; did you mean "x"?" for the known name that is nearest, or "".
func Suggest(name string, known []string) string {
	best, bestDistance := "", min(len(name)/3+1, 3)+1
	name = strings.ToLower(name[:min(len(name), 64)])
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(lower)-len(name) >= bestDistance { // it can't be near, and its table could be huge
			continue
		}
		if d := distance(name, lower); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return `; did you mean "` + best + `"?`
}

// distance counts the letters to add, drop, change or swap.
func distance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			rows[i][j] = i + j
			if i == 0 || j == 0 {
				continue
			}
			change := 1
			if a[i-1] == b[j-1] {
				change = 0
			}
			rows[i][j] = min(rows[i-1][j]+1, rows[i][j-1]+1, rows[i-1][j-1]+change)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				rows[i][j] = min(rows[i][j], rows[i-2][j-2]+1)
			}
		}
	}
	return rows[len(a)][len(b)]
}

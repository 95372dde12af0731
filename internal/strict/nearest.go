package strict

import "strings"

// Nearest returns the candidate that word most likely misspells, or "" if none
// is close. Case is ignored, and of equally close candidates the first wins.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	nearest, least := "", 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		shorter, longer := min(len(word), len(lower)), max(len(word), len(lower))
		// A candidate is close if about one letter in three differs, or if one name
		// contains the other.
		limit := max(1, longer/3)
		if shorter >= 4 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			limit = longer
		}
		if longer-shorter > limit {
			continue
		}
		if d := distance(word, lower); d <= limit && (nearest == "" || d < least) {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

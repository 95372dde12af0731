package match

import (
	"strings"

	"sluice.dev/sluice/internal/strict"
)

// maxShortName is the length of the longest short names, such as deploy and netpol.
const maxShortName = 6

// sameNoun reports whether two names differ at most by their case and a plural.
func sameNoun(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || isPluralOf(a, b) || isPluralOf(b, a)
}

func isPluralOf(plural, singular string) bool {
	return plural == singular+"s" || plural == singular+"es" || plural == strings.TrimSuffix(singular, "y")+"ies"
}

// misspells reports whether a word is close to one of some names.
func misspells(word string, names ...string) bool {
	return word != "" && strict.Nearest(word, names) != ""
}

// abbreviates reports whether a word could be a short name for a resource, as sts is for statefulsets.
func abbreviates(word, resource string) bool {
	word = strings.ToLower(word)
	if word == "" || len(word) > maxShortName || !strings.HasPrefix(resource, word[:1]) {
		return false
	}
	for _, letter := range word {
		_, rest, found := strings.Cut(resource, string(letter))
		if !found {
			return false
		}
		resource = rest
	}
	return true
}

// misspellsGroup reports whether a word is another way to write an API group, as core and apps/v1 are.
func misspellsGroup(word, group string) bool {
	word, _, _ = strings.Cut(word, "/")
	if group == "" {
		return strings.HasPrefix(word+".", "core.") || versionPiece.MatchString(word)
	}
	return misspells(word, group)
}

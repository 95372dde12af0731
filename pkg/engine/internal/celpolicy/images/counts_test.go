package images

import (
	"strings"
	"testing"
)

func TestReadsCounts(t *testing.T) {
	for text, want := range map[string]bool{
		"true":                                   false,
		"l.all(i, COUNT > 0)":                    false,
		"COUNT >= 1 && !(COUNT == 0)":            false,
		"l.map(i, COUNT).all(n, n > 0)":          false,
		"COUNT":                                  true,
		"COUNT > 1":                              true,
		"COUNT >= 2":                             true,
		"0 > COUNT":                              true,
		"COUNT - 1 > 0":                          true,
		"COUNT > 0 && COUNT == 2":                true,
		"l.map(i, COUNT)":                        true,
		"l.map(i, COUNT).all(n, n - 1 > 0)":      true,
		"l.map(i, COUNT).all(n, n > 0 && n < 2)": true,
		"COUNT >":                                true,
	} {
		if got := readsCounts(strings.ReplaceAll(text, "COUNT", "verifyImageSignatures(i, [attestors.a, attestors.b])")); got != want {
			t.Errorf("%s: got %t, want %t", text, got, want)
		}
	}
}

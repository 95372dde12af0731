package image

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSplitPlainAgreesWithSplit(t *testing.T) {
	hex := strings.Repeat("0f", 32)
	pieces := []string{
		"", "a", "7", "A", "é", ".", "-", "_", "/", ":", "@", ":5000", " ", "\n", "g",
		"@sha256:" + hex, strings.Repeat("x", 120), strings.Repeat("x", 126),
	}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The test must be repeatable.
	starts := []string{"r.example/team/app", "r.example:5000/app:v1", "localhost/app:1.2@sha256:" + hex}
	plain := 0
	for range 20000 {
		text := starts[random.IntN(len(starts))]
		for range random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(3), len(text)):]
		}
		got, ok := splitPlain(text)
		if !ok {
			continue
		}
		plain++
		if want, err := split(text); err != nil || got != want {
			t.Fatalf("%q: got %+v, want %+v, %v", text, got, want, err)
		}
	}
	if plain < 5000 {
		t.Errorf("only %d references were plain", plain)
	}
}

package glob

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true},
		{"", "a", false},
		{"**", "", true},
		{"?*", "", false},
		{"a", "ab", false},
		{"a", "*", false},
		{"*:latest", "example.com/team/app:latest", true},
		{"*ab", "aab", true},
		{"?", "é", true},
		{"*??", "é", false},
		{"[a]", "a", false},
		{`\*`, `\x`, true},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 1000), false},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}

func TestMatchAny(t *testing.T) {
	if patterns := []string{"a", "b*"}; !MatchAny(patterns, "bc") || MatchAny(patterns, "c") || MatchAny(nil, "") {
		t.Error("MatchAny must hold exactly when some pattern matches")
	}
}

func agreesWithRegexp(t *testing.T, pattern, text string) {
	re := regexp.MustCompile("(?s)^" + strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$")
	got := Match(pattern, text)
	if got != re.MatchString(text) || !HasWildcard(pattern) && got != (pattern == text) {
		t.Fatalf("Match(%q, %q) = %v", pattern, text, got)
	}
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	r, alphabet := rand.New(rand.NewPCG(1, 2)), []rune(`aaéè*?\`)
	word := func() string {
		runes := make([]rune, r.IntN(6))
		for i := range runes {
			runes[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 5000 {
		agreesWithRegexp(t, word(), word())
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*?é", "a/bé")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if utf8.ValidString(pattern) && utf8.ValidString(text) {
			agreesWithRegexp(t, pattern, text)
		}
	})
}

package jmespath

import (
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	resyntax "regexp/syntax"
	"unicode"
	"unicode/utf8"
)

const (
	// maxRandomSteps bounds both the work and the characters of one string.
	maxRandomSteps = 1 << 16
	// openRepeats is how far *, + and {n,} go beyond their minimum.
	openRepeats = 16
)

// Random returns an unpredictable string that the regular expression matches.
// Anchors and word boundaries are ignored.
func Random(pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("no pattern provided")
	}
	if len(pattern) > maxPatternLength {
		return "", errLongPattern
	}
	re, err := resyntax.Parse(pattern, resyntax.Perl)
	if err != nil {
		return "", err
	}
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // documented never to fail
	g := generator{rand: rand.New(rand.NewChaCha8(seed))}
	g.write(re)
	if g.err != nil {
		return "", g.err
	}
	return string(g.out), nil
}

type generator struct {
	rand  *rand.Rand
	out   []byte
	steps int
	err   error
}

func (g *generator) write(re *resyntax.Regexp) {
	g.steps++
	if g.steps > maxRandomSteps || len(g.out) > maxRandomSteps {
		g.err = fmt.Errorf("the pattern expands beyond the limit of %d characters", maxRandomSteps)
	}
	if g.err != nil {
		return
	}
	switch re.Op {
	case resyntax.OpLiteral:
		g.out = append(g.out, string(re.Rune)...)
	case resyntax.OpCharClass, resyntax.OpNoMatch:
		g.pick(re.Rune)
	case resyntax.OpAnyChar, resyntax.OpAnyCharNotNL:
		g.pick([]rune{' ', '~'})
	case resyntax.OpConcat, resyntax.OpCapture:
		for _, sub := range re.Sub {
			g.write(sub)
		}
	case resyntax.OpAlternate:
		g.write(re.Sub[g.rand.IntN(len(re.Sub))])
	case resyntax.OpQuest:
		g.repeat(re.Sub[0], 0, 1)
	case resyntax.OpStar:
		g.repeat(re.Sub[0], 0, -1)
	case resyntax.OpPlus:
		g.repeat(re.Sub[0], 1, -1)
	case resyntax.OpRepeat:
		g.repeat(re.Sub[0], re.Min, re.Max)
	default: // an assertion, which has no text
	}
}

func (g *generator) repeat(re *resyntax.Regexp, least, most int) {
	if most < 0 {
		most = least + openRepeats
	}
	for range least + g.rand.IntN(most-least+1) {
		g.write(re)
	}
}

// pick writes one character of a class, given as pairs of first and last. A
// negated class gives printable ASCII, if it has any.
func (g *generator) pick(ranges []rune) {
	negated := len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune
	found := negated && g.pickBetween(ranges, ' ', '~') || g.pickBetween(ranges, 0, unicode.MaxRune)
	if !found {
		g.err = errors.New("the pattern matches nothing")
	}
}

func (g *generator) pickBetween(ranges []rune, low, high rune) bool {
	// This is reservoir sampling: each range replaces the choice so far with a
	// probability in proportion to its size.
	var total, chosen rune
	for i := 0; i < len(ranges); i += 2 {
		first, last := max(ranges[i], low), min(ranges[i+1], high)
		if size := last - first + 1; size > 0 {
			total += size
			if n := g.rand.Int32N(total); n < size {
				chosen = first + n
			}
		}
	}
	if total > 0 {
		g.out = utf8.AppendRune(g.out, chosen)
	}
	return total > 0
}

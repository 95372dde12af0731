// Package numeric parses text as a duration, a quantity or a version, in bounded
// time. It rejects most other text with cheap tests first, because the libraries
// allocate an error for each failure.
package numeric

import (
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"
)

// These limits keep quantities fast. A quantity has arbitrary precision, so
// parsing one takes quadratic time, and comparing 1e999999999 would take minutes.
// A value beyond the limits is treated as plain text. Every float64 is within
// them.
const (
	maxLength         = 256
	maxExponentDigits = 3
)

// Plausible reports whether text starts like a number, and is short enough for
// one. That also keeps out a bare unit, which ParseQuantity reads as 0.
func Plausible(text string) bool {
	if len(text) > maxLength {
		return false
	}
	for i := range len(text) {
		if c := text[i]; c != '+' && c != '-' && c != '.' {
			return '0' <= c && c <= '9'
		}
	}
	return false
}

// Duration reads a Go duration.
func Duration(text string) (time.Duration, bool) {
	if !Plausible(text) || text != "0" && strings.IndexByte("smh", text[len(text)-1]) < 0 {
		return 0, false
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}

// Quantity reads a Kubernetes quantity.
func Quantity(text string) (resource.Quantity, bool) {
	if !Plausible(text) {
		return resource.Quantity{}, false
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 && len(strings.TrimLeft(text[i+1:], "+-0")) > maxExponentDigits {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}

// Version reads a strict semantic version.
func Version(text string) (semver.Version, bool) {
	if !Plausible(text) || strings.Count(text, ".") < 2 {
		return semver.Version{}, false
	}
	version, err := semver.Parse(text)
	return version, err == nil
}

package jmespath

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxPatternLength bounds a regular expression, since matching cannot be
// interrupted and takes time in proportion to it.
const maxPatternLength = 16 << 10

var errLongPattern = fmt.Errorf("the regular expression is longer than the limit of %d bytes", maxPatternLength)

var patternFunctions = []definition{
	{signature: "pattern_match(glob string, text string|number) boolean", note: "Whether all of text matches the wildcards * and ?.", call: predicate(glob.Match)},
	{signature: "random(regex string) string", note: "A new random string that the regular expression matches.", call: random},
	{signature: "regex_match(regex string, text string|number) boolean", note: "Whether the RE2 expression matches anywhere in text.", prepare: withParsedArgument(0, compileRegex, regexMatch)},
	{signature: "regex_replace_all(regex string, text string|number, replacement string|number) string", note: "Replaces each match. $1, ${1} and ${name} stand for groups.", prepare: withParsedArgument(0, compileRegex, regexReplace)},
	{signature: "regex_replace_all_literal(regex string, text string|number, replacement string|number) string", note: "Replaces each match. $ has no special meaning.", prepare: withParsedArgument(0, compileRegex, regexReplaceLiteral)},
	{signature: "semver_compare(version string, range string) boolean", note: "Whether the version is in the range. Text that is no version is an error.", prepare: withParsedArgument(1, parseRange, inRange)},
}

func compileRegex(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternLength {
		return nil, errLongPattern
	}
	return regexp.Compile(pattern)
}

func regexMatch(_ *scope.Scope, re *regexp.Regexp, a args) (value.Value, error) {
	return value.Bool(re.MatchString(a[1].Text())), nil
}

func regexReplaceLiteral(s *scope.Scope, re *regexp.Regexp, a args) (value.Value, error) {
	a[2] = value.String(strings.ReplaceAll(a[2].Text(), "$", "$$"))
	return regexReplace(s, re, a)
}

func regexReplace(s *scope.Scope, re *regexp.Regexp, a args) (value.Value, error) {
	text, template := a[1].Text(), a[2].Text()
	if worst := (len(text) + 1) * (len(template) + 1); worst <= s.Remaining() {
		return chargedString(s, re.ReplaceAllString(text, template))
	}
	// The result might exceed the budget, so its size is estimated first. No group
	// is longer than the match that holds it.
	groups, size := strings.Count(template, "$")-2*strings.Count(template, "$$"), 0
	unmatched := re.ReplaceAllStringFunc(text, func(match string) string {
		size += len(template) + groups*len(match)
		return ""
	})
	if err := s.Spend(len(unmatched) + size); err != nil {
		return null, err
	}
	return value.String(re.ReplaceAllString(text, template)), nil
}

func random(s *scope.Scope, a args) (value.Value, error) {
	text, err := Random(a[0].Str())
	if err != nil {
		return null, err
	}
	return chargedString(s, text)
}

func parseRange(text string) (semver.Range, error) {
	// The library accepts an empty alternative, and then panics on it.
	if slices.ContainsFunc(strings.Split(text, "||"), func(part string) bool { return len(strings.TrimSpace(part)) < 2 }) {
		return nil, errors.New("an alternative of the range has no version")
	}
	return semver.ParseRange(text)
}

func inRange(_ *scope.Scope, includes semver.Range, a args) (value.Value, error) {
	version, err := semver.ParseTolerant(a[0].Str())
	if err != nil {
		return null, errors.New("the first argument is not a version, such as 1.2.3") // the library's error would quote it
	}
	return value.Bool(includes(version)), nil
}

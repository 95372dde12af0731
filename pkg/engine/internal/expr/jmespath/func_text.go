package jmespath

import (
	"errors"
	"math"
	"path"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var textFunctions = []definition{
	{signature: "compare(a string, b string) number", note: "-1, 0 or 1 as a sorts before, with or after b, by bytes.", call: compareText},
	{signature: "equal_fold(a string, b string) boolean", note: "Whether a and b are equal but for case.", call: predicate(strings.EqualFold)},
	{signature: "path_canonicalize(string) string", note: "The shortest equivalent path, without looking at any file.", call: transform(cleanPath)},
	{signature: "replace(text string, old string, new string, count number) string", note: "Replaces old up to count times, or everywhere if count is negative.", call: replace},
	{signature: "replace_all(text string, old string, new string) string", note: "Replaces old everywhere.", call: replaceAll},
	{signature: "split(text string, separator string) array", note: "The parts between separators, or the characters if the separator is empty.", call: split},
	{signature: "to_boolean(string) boolean", note: "Reads true or false, whatever the case. Other text is an error.", call: toBoolean},
	{signature: "to_lower(string) string", note: "In lower case.", call: transform(strings.ToLower)},
	{signature: "to_upper(string) string", note: "In upper case.", call: transform(strings.ToUpper)},
	{signature: "trim(text string, characters string) string", note: "Removes all of these characters from each end.", call: trimmed(strings.Trim)},
	{signature: "trim_prefix(text string, prefix string) string", note: "Removes the prefix once, if it is there.", call: trimmed(strings.TrimPrefix)},
	{signature: "truncate(text string, count number) string", note: "Keeps at most count characters.", call: truncate},
}

func compareText(_ *scope.Scope, a args) (value.Value, error) {
	return value.Int(int64(order(a[0], a[1]))), nil
}

func cleanPath(text string) string {
	if text == "" {
		return ""
	}
	return path.Clean(text)
}

// toCount drops a number's fraction, and gives -1 for any negative one.
func toCount(v value.Value) int { return int(max(-1, min(v.Float(), math.MaxInt32))) }

func replace(s *scope.Scope, a args) (value.Value, error) {
	text, old, replacement := a[0].Str(), a[1].Str(), a[2].Str()
	count := strings.Count(text, old)
	if most := toCount(a[3]); most >= 0 {
		count = min(count, most)
	}
	if count == 0 {
		return a[0], nil
	}
	if err := s.Spend(len(text) + count*(len(replacement)-len(old))); err != nil {
		return null, err
	}
	return value.String(strings.Replace(text, old, replacement, count)), nil
}

func replaceAll(s *scope.Scope, a args) (value.Value, error) {
	a[3] = value.Int(-1)
	return replace(s, a)
}

func split(s *scope.Scope, a args) (value.Value, error) {
	text, separator := a[0].Str(), a[1].Str()
	count := strings.Count(text, separator) + 1
	if err := s.Spend(count * itemBytes); err != nil {
		return null, err
	}
	parts := make([]value.Value, 0, count)
	for part := range strings.SplitSeq(text, separator) {
		parts = append(parts, value.String(part))
	}
	return value.Array(parts...), nil
}

func toBoolean(_ *scope.Scope, a args) (value.Value, error) {
	switch strings.ToLower(a[0].Str()) {
	case "true":
		return value.Bool(true), nil
	case "false":
		return value.Bool(false), nil
	default:
		return null, errors.New("the argument must be 'true' or 'false'")
	}
}

func trimmed(trim func(text, cut string) string) body {
	return func(_ *scope.Scope, a args) (value.Value, error) {
		return value.String(trim(a[0].Str(), a[1].Str())), nil
	}
}

func truncate(_ *scope.Scope, a args) (value.Value, error) {
	text, left := a[0].Str(), toCount(a[1])
	for i := range text {
		left--
		if left < 0 {
			return value.String(text[:i]), nil
		}
	}
	return a[0], nil
}

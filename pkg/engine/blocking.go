package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockingMessages holds the messages that deny a request, by policy and then by rule.
type blockingMessages map[string]map[string]string

// writeYAML writes the messages as a YAML document. The encoder takes as long as ten
// rules do for each message, and a controller sends a denied Pod again and again. So
// ordinary names and sentences are written directly, and quoted as it would.
func (b blockingMessages) writeYAML(out *strings.Builder) {
	if !b.ordinary() {
		b.encodeYAML(out)
		return
	}
	for _, policy := range slices.SortedFunc(maps.Keys(b), compareNames) {
		out.WriteString(policy + ":\n")
		for _, rule := range slices.SortedFunc(maps.Keys(b[policy]), compareNames) {
			message := b[policy][rule]
			if strings.Contains(message, ": ") {
				message = "'" + strings.ReplaceAll(message, "'", "''") + "'"
			}
			out.WriteString("  " + rule + ": ")
			out.WriteString(message)
			out.WriteString("\n")
		}
	}
}

func (b blockingMessages) encodeYAML(out *strings.Builder) {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	_ = encoder.Encode(b) // strings always encode, and a Builder takes every write
}

func (b blockingMessages) ordinary() bool {
	for policy, rules := range b {
		for rule, message := range rules {
			if !isOrdinaryName(policy) || !isOrdinaryName(rule) || !isOrdinarySentence(message) {
				return false
			}
		}
	}
	return true
}

// isOrdinaryName reports whether a name is like require-labels. With its hyphen, it
// is none of the words that YAML reads as a boolean or as null.
func isOrdinaryName(name string) bool {
	const longestPlainKey = 128
	return len(name) <= longestPlainKey && strings.Contains(name, "-") && isLetter(name[0]) &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-./") == ""
}

// isOrdinarySentence reports whether a message is one line of ASCII words, which YAML
// takes as it is, or in single quotes if it has a colon before a space.
func isOrdinarySentence(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' || text[i] == '#' {
			return false
		}
	}
	return strings.Contains(text, " ") && isLetter(text[0]) && !strings.HasSuffix(text, " ") && !strings.HasSuffix(text, ":")
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// compareNames orders names by their text, but puts rule-9 before rule-10.
func compareNames(a, b string) int {
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	digits := func(name string) int { return len(name) - len(strings.TrimLeft(name, "0123456789")) }
	inA, inB := digits(a[common:]), digits(b[common:])
	if inA > 0 && inB > 0 || common > 0 && digits(a[common-1:]) > 0 {
		return cmp.Or(cmp.Compare(inA, inB), cmp.Compare(a, b))
	}
	return cmp.Compare(a, b)
}

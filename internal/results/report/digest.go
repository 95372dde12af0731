package report

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// digestAnnotation holds a mark for each result, so that a report's metadata
// tells whether a write would change anything.
const digestAnnotation = "sluice.dev/digest"

// ruleID is a hash of a rule's name, and of its policy's name and family.
type ruleID [6]byte

// mark stands for one result, without its timestamp.
type mark struct {
	rule ruleID
	// status is the first letter of the result's.
	status  byte
	content [5]byte
}

const markBytes = 12

func hash(texts ...string) [sha256.Size]byte {
	data := make([]byte, 0, 512)
	for _, text := range texts {
		data = append(append(strconv.AppendInt(data, int64(len(text)), 10), ':'), text...)
	}
	return sha256.Sum256(data)
}

// identify gives a rule the same ID with and without Kyverno's names. A policy of
// a CEL kind has one result, whose rule only says how it came about.
func identify(source, policy, rule string) ruleID {
	family := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(source), ownName), kyvernoName)
	if family != "" {
		rule = ""
	}
	sum := hash(family, policy, rule)
	return ruleID(sum[:])
}

func markOf(r *wgpolicy.Result) mark {
	texts := []string{r.Source, r.Message, r.Category, string(r.Severity), strconv.FormatBool(r.Scored)}
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		texts = append(texts, key, r.Properties[key])
	}
	sum := hash(texts...)
	m := mark{rule: identify(r.Source, r.Policy, r.Rule), content: [5]byte(sum[:])}
	if r.Result != "" {
		m.status = r.Result[0]
	}
	return m
}

func encodeDigest(marks []mark) string {
	data := make([]byte, 0, len(marks)*markBytes)
	for _, m := range marks {
		data = append(append(append(data, m.rule[:]...), m.status), m.content[:]...)
	}
	return base64.StdEncoding.EncodeToString(data)
}

// decodeDigest returns nil for text that is no digest.
func decodeDigest(text string) []mark {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) == 0 || len(data)%markBytes != 0 {
		return nil
	}
	marks := make([]mark, 0, len(data)/markBytes)
	for one := range slices.Chunk(data, markBytes) {
		marks = append(marks, mark{ruleID(one), one[6], [5]byte(one[7:])})
	}
	return marks
}

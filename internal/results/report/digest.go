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

// digestAnnotation holds a resultDigest for each result, so that a report's metadata
// tells whether a write would change anything.
const digestAnnotation = "sluice.dev/digest"

// ruleID is a hash of a rule's name, and of its policy's name and family.
type ruleID [6]byte

// resultDigest identifies the content of one result, without its timestamp.
type resultDigest struct {
	rule ruleID
	// status is the first letter of the result's status.
	status  byte
	content [5]byte
}

const digestBytes = 12

func hash(texts ...string) [sha256.Size]byte {
	data := make([]byte, 0, 512)
	for _, text := range texts {
		data = strconv.AppendInt(data, int64(len(text)), 10)
		data = append(data, ':')
		data = append(data, text...)
	}
	return sha256.Sum256(data)
}

// ruleIDOf gives a rule the same ID with and without Kyverno's names. Where the source
// names a family, a policy has only one result, so the rule's name is left out.
func ruleIDOf(source, policy, rule string) ruleID {
	family := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(source), ownName), kyvernoName)
	if family != "" {
		rule = ""
	}
	sum := hash(family, policy, rule)
	return ruleID(sum[:])
}

func digestOf(r *wgpolicy.Result) resultDigest {
	texts := []string{r.Source, r.Message, r.Category, string(r.Severity), strconv.FormatBool(r.Scored)}
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		texts = append(texts, key, r.Properties[key])
	}
	sum := hash(texts...)
	m := resultDigest{rule: ruleIDOf(r.Source, r.Policy, r.Rule), content: [5]byte(sum[:])}
	if r.Result != "" {
		m.status = r.Result[0]
	}
	return m
}

func encodeDigests(digests []resultDigest) string {
	data := make([]byte, 0, len(digests)*digestBytes)
	for _, m := range digests {
		data = append(data, m.rule[:]...)
		data = append(data, m.status)
		data = append(data, m.content[:]...)
	}
	return base64.StdEncoding.EncodeToString(data)
}

// decodeDigests returns nil for text that is no digest.
func decodeDigests(text string) []resultDigest {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) == 0 || len(data)%digestBytes != 0 {
		return nil
	}
	digests := make([]resultDigest, 0, len(data)/digestBytes)
	for one := range slices.Chunk(data, digestBytes) {
		digests = append(digests, resultDigest{ruleID(one), one[6], [5]byte(one[7:])})
	}
	return digests
}

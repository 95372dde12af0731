package records

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Hash returns 32 hexadecimal digits that identify a list of texts.
func Hash(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// LabelValue returns name if it is a valid label value, and otherwise as much
// of it as is, followed by a hash.
func LabelValue(name string) string {
	if len(validation.IsValidLabelValue(name)) == 0 {
		return name
	}
	const digits = 16
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, name)
	readable = readable[:min(len(readable), validation.LabelValueMaxLength-digits-1)]
	return strings.TrimLeft(readable+"-"+Hash(name)[:digits], "-")
}

// Labels returns the labels of a policy's record. The trigger may be nil.
func Labels(policy sluicev1.PolicyReference, trigger *sluicev1.ObjectReference) map[string]string {
	labels := map[string]string{
		sluicev1.LabelPolicyKind:      policy.Kind,
		sluicev1.LabelPolicyNamespace: policy.Namespace,
		sluicev1.LabelPolicyName:      LabelValue(policy.Name),
	}
	if trigger != nil {
		labels[sluicev1.LabelTriggerKind] = LabelValue(trigger.Kind)
		labels[sluicev1.LabelTriggerNamespace] = LabelValue(trigger.Namespace)
		labels[sluicev1.LabelTriggerName] = LabelValue(trigger.Name)
	}
	return labels
}

// Policy returns the stored form of a program's identity.
func Policy(program *engine.Program) sluicev1.PolicyReference {
	key := program.Key
	return sluicev1.PolicyReference{
		APIVersion: program.APIVersion, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: program.UID,
	}
}

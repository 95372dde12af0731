package apply

import (
	"crypto/sha256"
	"encoding/json"
	"hash/crc32"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Summary is what is kept of a listed object, to compare it with its entry's fingerprint.
type Summary struct {
	uid, content [16]byte
	// trigger is a checksum of the trigger UID in its labels.
	trigger uint32
}

// Is reports whether the object has a UID.
func (s Summary) Is(uid types.UID) bool { return uid != "" && s.uid == sumOf(uid) }

// Summarize leaves status out, so that a controller's writes of it change nothing.
func Summarize(object *unstructured.Unstructured) Summary {
	return Summary{uid: sumOf(object.GetUID()), content: sumOf(content(object)), trigger: checksum(object.GetLabels()[labelTriggerUID])}
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func sumOf(value any) [16]byte {
	encoded, _ := json.Marshal(value) // JSON values always encode
	sum := sha256.Sum256(encoded)
	return [16]byte(sum[:])
}

// fingerprint identifies the pair of a rendered and a stored object. Unlike the
// digest, it can be computed without holding both objects at once.
func (a Applier) fingerprint(d Desired, stored Summary) string {
	if d.Overwrite == OverwriteNone {
		return "" // the content of such an object does not matter
	}
	sharer := d.labelledFor
	return a.Key.Hash(string(d.rendering[:]), string(stored.uid[:]), string(stored.content[:]),
		sharer.Policy.Kind, sharer.Policy.Namespace, sharer.Policy.Name, sharer.Rule, string(sharer.Trigger.UID))
}

// IsCurrent reports whether Apply is known to have nothing to write, neither to the
// object nor to its entry. It makes no request.
func (a Applier) IsCurrent(d Desired, stored Summary) bool {
	if d.Prior.State != sluicev1.EntryApplied || !stored.Is(d.Prior.UID) {
		return false
	}
	if d.Overwrite == OverwriteNone {
		return d.Prior.RuleIdentity == d.Entry.RuleIdentity && d.Prior.TriggerUID == d.Entry.TriggerUID
	}
	d, err := prepare(d)
	if err != nil {
		return false
	}
	if d.Prior.Fingerprint == a.fingerprint(d, stored) {
		return true
	}
	// Another owner's labels are right only for as long as that one holds the object.
	for sharer := range d.Sharers {
		d.labelledFor = sharer
		if checksum(string(sharer.Trigger.UID)) == stored.trigger && d.Prior.Fingerprint == a.fingerprint(d, stored) {
			return true
		}
	}
	return false
}

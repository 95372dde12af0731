package inventory

import (
	"encoding/json"
	"strings"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// maxCachedRequest holds a request's identity and its user, but not a whole old object.
const maxCachedRequest = 2 << 10

// uncachedRequest stands for a request that is too large for the cache, or is partly in a Secret.
var uncachedRequest = sluicev1.RetainedRequest{SecretKey: "uncached"}

// packed is an Inventory as the cache keeps it, in a quarter of the memory. There is
// one for each trigger, and those of one policy differ in little more than names and UIDs.
type packed struct {
	name, resourceVersion string
	shared                unique.Handle[shared]
	// own holds the texts of ownTexts, each ended by a zero byte.
	own string
}

// shared is what an Inventory is likely to have in common with many others.
type shared struct {
	policy engine.Key
	// head and revision are set for a part.
	head, revision string
	// spec is JSON, and lacks the texts of ownTexts.
	spec string
}

// GetObjectMeta gives an informer what it needs of the metadata. All Inventories are in
// one namespace, so the name alone is the key.
func (p *packed) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Name: p.name, ResourceVersion: p.resourceVersion}
}

// GetObjectKind implements runtime.Object.
func (*packed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. What never changes needs no copy.
func (p *packed) DeepCopyObject() runtime.Object { return p }

// ownTexts returns the fields of a spec that differ from trigger to trigger.
func ownTexts(spec *sluicev1.InventorySpec) []*string {
	texts := []*string{&spec.Trigger.Namespace, &spec.Trigger.Name, (*string)(&spec.Trigger.UID)}
	for i := range spec.Rules {
		texts = append(texts, &spec.Rules[i].Request.Fields)
	}
	for i := range spec.Objects {
		e := &spec.Objects[i]
		texts = append(texts, &e.Namespace, &e.Name, (*string)(&e.UID), (*string)(&e.TriggerUID), &e.Fingerprint)
	}
	return texts
}

// pack is the informer's transform. It uses up the Inventory.
func pack(object any) (any, error) {
	inv, ok := object.(*sluicev1.Inventory)
	if !ok {
		return object, nil
	}
	s := shared{policy: KeyOfObject(inv).Policy}
	if IsPart(inv) {
		s.head, s.revision = inv.Labels[sluicev1.LabelPartOf], inv.Labels[sluicev1.LabelRevision]
	}
	strip(&inv.Spec)
	var own []byte
	for _, text := range ownTexts(&inv.Spec) {
		// A text with a zero byte stays where it is.
		if !strings.Contains(*text, "\x00") {
			own = append(own, *text...)
			*text = ""
		}
		own = append(own, 0)
	}
	spec, err := json.Marshal(&inv.Spec)
	s.spec = string(spec)
	return &packed{name: inv.Name, resourceVersion: inv.ResourceVersion, shared: unique.Make(s), own: string(own)}, err
}

// strip removes what no reader of the cache needs.
func strip(spec *sluicev1.InventorySpec) {
	for i := range spec.Rules {
		request := &spec.Rules[i].Request
		if request.SecretKey != "" || len(request.Fields) > maxCachedRequest {
			*request = uncachedRequest
		}
	}
	for i := range spec.Objects {
		entry := &spec.Objects[i]
		entry.Rendered = entry.Rendered || entry.Digest != "" // a digest says as much
		entry.Message, entry.Digest = "", ""
	}
}

// unpack returns a new Inventory, or nil for anything but a packed one.
func unpack(object any) *sluicev1.Inventory {
	p, ok := object.(*packed)
	if !ok {
		return nil
	}
	s := p.shared.Value()
	inv := &sluicev1.Inventory{ObjectMeta: metav1.ObjectMeta{Name: p.name, ResourceVersion: p.resourceVersion}}
	if s.head != "" {
		inv.Labels = map[string]string{sluicev1.LabelPartOf: s.head, sluicev1.LabelRevision: s.revision}
	}
	_ = json.Unmarshal([]byte(s.spec), &inv.Spec) // pack wrote it
	// Those who keep the key then share its texts.
	inv.Spec.Policy.Kind, inv.Spec.Policy.Namespace, inv.Spec.Policy.Name = s.policy.Kind, s.policy.Namespace, s.policy.Name
	rest := p.own
	for _, text := range ownTexts(&inv.Spec) {
		var own string
		own, rest, _ = strings.Cut(rest, "\x00")
		if own != "" {
			*text = own
		}
	}
	return inv
}

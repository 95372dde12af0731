package engine

import (
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxChangedFields keeps a change to a few hundred bytes. One field that has lost
// its old value is enough to show an update.
const maxChangedFields = 8

// bookkeeping are the fields of metadata that other writes change too.
var bookkeeping = []string{"generation", "managedFields", "resourceVersion"}

// change names some fields that an update changes, with a digest of their old values.
type change struct {
	Fields [][]string `json:"fields"`
	Old    string     `json:"old"`
}

// Change describes what an UPDATE changes, for [LacksChange]. It holds no value of the
// object. It is empty for any other request, and for one that changes nothing.
func (r *Request) Change() string {
	if r.data.Operation != admissionv1.Update || !r.Stored() {
		return ""
	}
	var c change
	c.addFields(r.data.Object, r.data.OldObject, nil)
	if len(c.Fields) == 0 {
		return ""
	}
	c.Old = c.digest(r.data.OldObject)
	text, _ := json.Marshal(c) // strings always encode
	return string(text)
}

// LacksChange reports whether an object still has the old value of each field that
// a text from [Request.Change] names. In doubt it is false.
func LacksChange(object *unstructured.Unstructured, text string) bool {
	var c change
	if json.Unmarshal([]byte(text), &c) != nil {
		return false
	}
	stored, err := fromUnstructured(object)
	return err == nil && c.digest(stored) == c.Old
}

// addFields adds the paths at which two values differ. A list counts as one field.
func (c *change) addFields(now, before value.Value, path []string) {
	if now.Kind() != value.KindObject && before.Kind() != value.KindObject {
		if len(c.Fields) < maxChangedFields && !value.Equal(now, before) {
			c.Fields = append(c.Fields, slices.Clone(path))
		}
		return
	}
	inMetadata := slices.Equal(path, []string{"metadata"})
	add := func(key string) {
		if !inMetadata || !slices.Contains(bookkeeping, key) {
			c.addFields(now.At(key), before.At(key), append(path, key))
		}
	}
	for _, m := range now.Members() {
		add(m.Key)
	}
	for _, m := range before.Members() {
		if _, kept := now.Get(m.Key); !kept {
			add(m.Key)
		}
	}
}

func (c *change) digest(object value.Value) string {
	values := make([]value.Value, len(c.Fields))
	for i, path := range c.Fields {
		values[i] = object.At(path...)
	}
	return compiled.Digest(values)
}

// ManagerEntry identifies an entry of managedFields.
type ManagerEntry struct {
	Manager string
	// Time is in the form of RFC 3339.
	Time string
}

// ManagerEntry returns the entry that an UPDATE has added or renewed. It is zero if the
// write leaves none, as when it only removes fields.
func (r *Request) ManagerEntry() ManagerEntry {
	identify := func(entry value.Value) ManagerEntry {
		return ManagerEntry{entry.At("manager").Str(), entry.At("time").Str()}
	}
	old := r.data.OldObject.At("metadata", "managedFields").Items()
	for _, item := range r.data.Object.At("metadata", "managedFields").Items() {
		entry := identify(item)
		if entry.Time != "" && !slices.ContainsFunc(old, func(other value.Value) bool { return identify(other) == entry }) {
			cloneAll(&entry.Manager, &entry.Time)
			return entry
		}
	}
	return ManagerEntry{}
}

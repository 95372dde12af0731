package output

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	masked = "***"
	// A value shorter than shortSecret is masked only where it stands alone in quotes, since it
	// would otherwise be found in every word.
	shortSecret = 6
)

// IsSecret reports whether an object is a Secret.
func IsSecret(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == "Secret"
}

// contentOf returns the maps that hold a Secret's values.
func contentOf(secret *unstructured.Unstructured) []map[string]any {
	data, _ := secret.Object["data"].(map[string]any)
	stringData, _ := secret.Object["stringData"].(map[string]any)
	return []map[string]any{data, stringData}
}

// Mask hides the values of Secrets in what a command prints.
type Mask struct {
	// AllValues makes Diff hide every value that does not identify the object. It is
	// for objects that a rule may have computed from a Secret, such as by hashing it.
	AllValues bool

	replacer *strings.Replacer
}

// NewMask hides the values of the Secrets among objects: plain, in base64, and quoted.
func NewMask(objects []*unstructured.Unstructured) Mask {
	var forms []string
	for _, object := range objects {
		if !IsSecret(object) {
			continue
		}
		for _, content := range contentOf(object) {
			for _, item := range content {
				text, _ := item.(string)
				forms = append(forms, text, base64.StdEncoding.EncodeToString([]byte(text)))
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					forms = append(forms, string(decoded))
				}
			}
		}
	}
	// The first pair that matches wins, and one value may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		if form != "" {
			pairs = append(pairs, strconv.Quote(form), `"`+masked+`"`, "'"+form+"'", "'"+masked+"'")
		}
		if len(form) >= shortSecret {
			pairs = append(pairs, form, masked)
		}
	}
	return Mask{replacer: strings.NewReplacer(pairs...)}
}

// Text returns text without the values of the Secrets.
func (m Mask) Text(text string) string { return m.replacer.Replace(text) }

// MaskSecret returns a Secret without its values, and any other object as it is.
func MaskSecret(object *unstructured.Unstructured) *unstructured.Unstructured {
	if !IsSecret(object) {
		return object
	}
	object = object.DeepCopy()
	for _, content := range contentOf(object) {
		for key := range content {
			content[key] = masked
		}
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object
}

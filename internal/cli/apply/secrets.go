package apply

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
	// A shorter value is masked only where it stands alone in quotes, since it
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

// NewMasker hides the values of the Secrets among objects: plain, in base64, and quoted.
func NewMasker(objects []*unstructured.Unstructured) *strings.Replacer {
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
	return strings.NewReplacer(pairs...)
}

// Mask hides in text the values of the Secrets that the job loaded.
func (j *Job) Mask(text string) string { return j.secrets.Replace(text) }

// MaskObject returns a Secret without its values, and any other object as it is.
func MaskObject(object *unstructured.Unstructured) *unstructured.Unstructured {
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

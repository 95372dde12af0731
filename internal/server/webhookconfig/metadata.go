package webhookconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// These annotations list the keys that flags have set on a configuration, so that
// a key goes when its flag does, and those that others have set stay.
const (
	labelKeysAnnotation      = "sluice.dev/label-keys"
	annotationKeysAnnotation = "sluice.dev/annotation-keys"
)

const managedByLabel = "app.kubernetes.io/managed-by"

// extraMetadata is the operator's labels and annotations for every configuration.
type extraMetadata struct {
	labels, annotations map[string]string
}

func parseMetadata(labelPairs, annotationPairs []string) (m extraMetadata, err error) {
	if m.labels, err = parsePairs(labelPairs); err != nil {
		return m, fmt.Errorf("--webhook-label: %w", err)
	}
	if m.annotations, err = parsePairs(annotationPairs); err != nil {
		return m, fmt.Errorf("--webhook-annotation: %w", err)
	}
	problems := slices.Concat(
		metavalidation.ValidateLabels(m.labels, field.NewPath("--webhook-label")),
		apivalidation.ValidateAnnotations(m.annotations, field.NewPath("--webhook-annotation")))
	return m, problems.ToAggregate()
}

func parsePairs(pairs []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		switch {
		case !found:
			return nil, fmt.Errorf("expected KEY=VALUE, not %q", pair)
		case key == managedByLabel, strings.HasPrefix(key, "sluice.dev/"):
			return nil, fmt.Errorf("%s is reserved for Sluice", key)
		case key == "webhook.kyverno.io/managed-by":
			return nil, fmt.Errorf("%s would make Kyverno delete the configurations when it stops", key)
		}
		parsed[key] = value
	}
	return parsed, nil
}

// set gives a configuration Sluice's labels and annotations, and the operator's.
func (m extraMetadata) set(configuration metav1.Object) {
	stored := configuration.GetAnnotations()
	kept := withoutKeys(configuration.GetLabels(), stored[labelKeysAnnotation])
	wanted := labels.Merge(kept, m.labels)
	wanted[managedByLabel] = "sluice"
	configuration.SetLabels(wanted)

	annotations := withoutKeys(stored, stored[annotationKeysAnnotation])
	// Without this AKS edits the selectors, and each side undoes the other for ever.
	annotations["admissions.enforcer/disabled"] = "true"
	maps.Copy(annotations, m.annotations)
	recordKeys(annotations, labelKeysAnnotation, m.labels)
	recordKeys(annotations, annotationKeysAnnotation, m.annotations)
	configuration.SetAnnotations(annotations)
}

// withoutKeys returns a copy of values that lacks the comma-separated keys.
func withoutKeys(values map[string]string, keys string) map[string]string {
	kept := map[string]string{}
	maps.Copy(kept, values)
	for key := range strings.SplitSeq(keys, ",") {
		delete(kept, key)
	}
	return kept
}

// recordKeys lists the keys of values in the named annotation, or removes it if there are none.
func recordKeys(annotations map[string]string, name string, values map[string]string) {
	if len(values) == 0 {
		delete(annotations, name)
		return
	}
	annotations[name] = strings.Join(slices.Sorted(maps.Keys(values)), ",")
}

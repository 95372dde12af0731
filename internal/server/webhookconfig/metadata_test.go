package webhookconfig

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMetadataFollowsTheFlagsAndKeepsThatOfOthers(t *testing.T) {
	stored := &metav1.ObjectMeta{Labels: map[string]string{"theirs": "a"}, Annotations: map[string]string{BreakGlass: "now"}}
	for _, step := range []struct {
		name                string
		labels, annotations []string
		want                metav1.ObjectMeta
	}{
		{
			name:   "added",
			labels: []string{"team=platform", "tier="}, annotations: []string{`note=a=b,"c"`, "admissions.enforcer/disabled=false"},
			want: metav1.ObjectMeta{
				Labels: map[string]string{"theirs": "a", managedByLabel: "sluice", "team": "platform", "tier": ""},
				Annotations: map[string]string{
					BreakGlass: "now", "note": `a=b,"c"`, "admissions.enforcer/disabled": "false",
					labelKeysAnnotation: "team,tier", annotationKeysAnnotation: "admissions.enforcer/disabled,note",
				},
			},
		},
		{
			name: "removed",
			want: metav1.ObjectMeta{
				Labels:      map[string]string{"theirs": "a", managedByLabel: "sluice"},
				Annotations: map[string]string{BreakGlass: "now", "admissions.enforcer/disabled": "true"},
			},
		},
	} {
		metadata, err := parseMetadata(step.labels, step.annotations)
		if err != nil {
			t.Fatal(err)
		}
		metadata.set(stored)
		if diff := cmp.Diff(step.want, *stored); diff != "" {
			t.Errorf("%s, -want +got:\n%s", step.name, diff)
		}
	}
}

func TestBadMetadataIsRefused(t *testing.T) {
	for _, c := range []struct{ label, annotation, want string }{
		{"team", "a=b", `--webhook-label: expected KEY=VALUE, not "team"`},
		{"team=a b", "a=b", `--webhook-label: Invalid value: "a b"`},
		{"a=b", "a b=c", `--webhook-annotation: Invalid value: "a b"`},
		{managedByLabel + "=Helm", "a=b", "reserved for Sluice"},
		{"a=b", BreakGlass + "=true", "reserved for Sluice"},
		{"webhook.kyverno.io/managed-by=kyverno", "a=b", "would make Kyverno delete"},
	} {
		if _, err := parseMetadata([]string{c.label}, []string{c.annotation}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("label %q and annotation %q gave %v, want %q", c.label, c.annotation, err, c.want)
		}
	}
}

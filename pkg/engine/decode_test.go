package engine_test

import (
	"strings"
	"testing"
)

func TestDecodeReviewNamesTheFault(t *testing.T) {
	good := review{object: configMap("", "")}.body(t)
	for want, body := range map[string]string{
		"the body is empty":                                      "",
		"the document ends early":                                good[:len(good)/2],
		"must be an AdmissionReview, not a JSON array":           "[]",
		"more than the limit of 2100000 values":                  "[" + strings.Repeat("0,", 2_100_000),
		"nested deeper than 10016 levels":                        strings.Repeat("[", 10_017),
		`must be admission.k8s.io/v1, not "admission.k8s.io/v2"`: strings.Replace(good, "k8s.io/v1", "k8s.io/v2", 1),
		"request.uid must be of type string, not number":         strings.Replace(good, `"r1"`, "1", 1),
		"request.uid is required":                                strings.Replace(good, `"r1"`, `""`, 1),
		`or CONNECT, not "PATCH"`:                                strings.Replace(good, "CREATE", "PATCH", 1),
	} {
		if _, err := newEngine(t).DecodeReview(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEvictionCanHideADryRun(t *testing.T) {
	eviction := review{object: `{apiVersion: policy/v1, kind: Eviction, deleteOptions: {dryRun: [All]}}`, resource: "pods", subresource: "eviction"}
	if !eviction.decode(t, newEngine(t)).Attributes().DryRun {
		t.Error("the request is not a dry run")
	}
}

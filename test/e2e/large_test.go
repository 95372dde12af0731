package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestRequesterIsToldWhyAReviewWasTurnedAway(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--max-body-bytes=20000")
	e.applyPolicy(serverPolicy)
	_, err := e.tryApply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: wide, namespace: $NS}, data: {a: %s}}`, strings.Repeat("a", 20000)))
	if want := "the body is larger than the limit of 20000 bytes"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

package image

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

var digest = "sha256:" + strings.Repeat("ab", 32)

func TestParse(t *testing.T) {
	for text, want := range map[string]Reference{
		"nginx":                     {"mirror.test", "nginx", "nginx", "latest", ""},
		"nginx:1.27":                {"mirror.test", "nginx", "nginx", "1.27", ""},
		"team/api:2":                {"mirror.test", "team/api", "api", "2", ""},
		"localhost/api":             {"localhost", "api", "api", "latest", ""},
		"Host/api":                  {"Host", "api", "api", "latest", ""},
		"host:5000/a/b@" + digest:   {"host:5000", "a/b", "b", "", digest},
		"example.com/a:1@" + digest: {"example.com", "a", "a", "1", digest},
	} {
		got, err := Parse(text, "mirror.test")
		if got != want || err != nil {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", text, got, err, want)
		}
		if again, err := Parse(got.String(), "other.test"); err != nil || again.String() != got.String() {
			t.Errorf("%s is read back as %s, %v", got, again, err)
		}
	}
	for _, text := range []string{"", "Nginx", "a b", "a:", "a@sha256:12", "a//b"} {
		if got, err := Parse(text, "mirror.test"); err == nil {
			t.Errorf("Parse(%q) = %#v, want an error", text, got)
		}
	}
}

func TestVariable(t *testing.T) {
	cronJob := value.Object().With("kind", value.String("CronJob")).WithAt(podSpecs["CronJob"],
		value.MustParse(`{"containers": [], "initContainers": [{"name": "unset"}, {"name": "a", "image": "t/a@`+digest+`"}]}`))
	want := value.MustParse(`{"initContainers": {"a": {"registry": "docker.io", "path": "t/a", "name": "a", "digest": "` + digest + `",
		"reference": "docker.io/t/a@` + digest + `", "referenceWithTag": "docker.io/t/a:",
		"jsonPointer": "/spec/jobTemplate/spec/template/spec/initContainers/1/image"}}}`)
	if got, present, err := Variable(cronJob, "docker.io"); !present || err != nil || !value.Equal(got, want) {
		t.Errorf("got %v, %v, %v; want %v", got, present, err, want)
	}

	bad := value.MustParse(`{"kind": "Pod", "spec": {"containers": [{"name": "a", "image": "a b"}]}}`)
	if _, _, err := Variable(bad, "docker.io"); err == nil || !strings.HasPrefix(err.Error(), "/spec/containers/0/image: bad image") {
		t.Errorf("a bad image gives %v", err)
	}
	if _, present, err := Variable(bad.With("kind", value.String("Widget")), "docker.io"); present || err != nil {
		t.Errorf("another kind gives %v, %v", present, err)
	}
}

package why

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) (object jsonMap) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []Field
	}{
		"none":         {`{a: [1]}`, `{a: [1]}`, nil},
		"a new map":    {`{}`, `{labels: {a.io/b: "<c>"}}`, []Field{{Path: `labels["a.io/b"]`, NewValue: `"<c>"`}}},
		"a removal":    {`{a: 1, b: 2}`, `{b: 2}`, []Field{{Path: "a", Value: "1"}}},
		"an element":   {`{a: [1, 2]}`, `{a: [1, 3]}`, []Field{{Path: "a[1]", Value: "2", NewValue: "3"}}},
		"one put last": {`{a: [1]}`, `{a: [1, 1]}`, []Field{{Path: "a[1]", NewValue: "1"}}},
		"one put first": {
			`{a: [{name: app, v: 1}]}`, `{a: [{name: side}, {name: app, v: 2}]}`,
			[]Field{{Path: "a[0]", NewValue: `{"name":"side"}`}, {Path: "a[1].v", Value: "1", NewValue: "2"}},
		},
	} {
		if diff := cmp.Diff(c.want, differences("", parse(t, c.before), parse(t, c.after))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestApplyingKeepsWhatOthersSet(t *testing.T) {
	stored := parse(t, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"dropped": "x", "kept": "x"}}'}},
  data: {dropped: x, kept: x, theirs: x}}`)
	got := appliedTo(&unstructured.Unstructured{Object: stored}, parse(t, `{data: {kept: z}}`))
	if diff := cmp.Diff(parse(t, `{kept: z, theirs: x}`), got["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestPullPolicyDefault(t *testing.T) {
	for image, want := range map[string]string{
		"nginx": "Always", "nginx:latest": "Always", "host:5000/nginx": "Always", "nginx:1": "IfNotPresent", "nginx@sha256:00": "IfNotPresent",
	} {
		container := jsonMap{"image": image}
		setPodDefaults(jsonMap{"containers": []any{container}})
		if got := container["imagePullPolicy"]; got != want {
			t.Errorf("%s: got %v, want %s", image, got, want)
		}
	}
}

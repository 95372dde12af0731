package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/manifest"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	if text == "" {
		return nil
	}
	documents, err := manifest.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0].Object
}

func TestDiffsHoldNoSecretValues(t *testing.T) {
	const (
		secret    = "apiVersion: v1\nkind: Secret\n"
		configMap = "apiVersion: v1\nkind: ConfigMap\n"
		hunter    = secret + "data: {k: aHVudGVyMg==, pin: MTIz}" // hunter2 and 123
	)
	for name, c := range map[string]struct{ trigger, read, reply, before, after, want string }{
		"plain values show": {
			before: configMap + "data: {a: x}", after: configMap + "data: {a: z}", want: "-  a: x|+  a: z",
		},
		"a changed key shows, an equal one does not": {
			before: secret + "data: {a: eA==, b: eA==}", after: secret + "data: {a: eg==, b: eA==, c: eA==}",
			want: "-  a: '*** (before)'|+  a: '*** (after)'|+  c: '***'",
		},
		"a Secret's annotations": {
			after: secret + "metadata: {name: s, uid: u, annotations: {note: HUNTER2}}",
			want:  "+apiVersion: v1|+kind: Secret|+metadata:|+  annotations:|+    note: '***'|+  name: s",
		},
		"derived from a Secret trigger": {
			trigger: hunter, before: configMap + "spec: {}", after: configMap + "spec: {list: [HUNTER2, 123]}",
			want: "-spec: {}|+spec:|+  list:|+  - '***'|+  - '***'",
		},
		"derived from an apiCall": {
			reply:  `{"kind":"SecretList","items":[{"data":{"k":"aHVudGVyMg=="}}]}`,
			before: configMap + "data: {a: x}", after: configMap + "data: {a: HUNTER2}", want: "-  a: '*** (before)'|+  a: '*** (after)'",
		},
		"found in another object": {
			read: hunter, before: configMap + "data: {a: x}", after: configMap + "data: {a: x, b: 'is hunter2', c: '123', d: '1234'}",
			want: `+  b: is ***|+  c: '***'|+  d: "1234"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, seen := trackSecrets(t.Context(), object(t, c.trigger))
			seen.add(object(t, c.read))
			seen.addReply([]byte(c.reply))
			text, err := seen.mask().Diff(object(t, c.before), object(t, c.after))
			if err != nil {
				t.Fatal(err)
			}
			var changed []string
			for line := range strings.SplitSeq(text, "\n") {
				if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
					changed = append(changed, line)
				}
			}
			if got := strings.Join(changed, "|"); got != c.want {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestFlagsBeatTheDeployment(t *testing.T) {
	var o Options
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o.AddSettings(flags)
	if err := flags.Parse([]string{"--default-registry=mine"}); err != nil {
		t.Fatal(err)
	}
	if err := o.inherit([]string{"--listen", ":1", "--kyverno-names", "--exception-namespace", "ops", "--default-registry=theirs", "--resource-filters="}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"ops", "mine", ""}, []string{o.exceptionNamespace, o.registry, o.filter.Resources}); diff != "" {
		t.Error(diff)
	}
}

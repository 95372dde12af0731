package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

const (
	oneCart     = "\nApplying 3 policy rule(s) to 1 resource(s)...\n"
	ownerReason = "validation error: Name an owner. rule owner-label failed at path /metadata/labels/owner/"
	ownedCart   = "apiVersion: v1\nkind: Pod\nmetadata:\n  labels:\n    owner: team-shop\n  name: cart\n  namespace: shop\n"
	toldTeam    = "apiVersion: v1\ndata:\n  latest: cart\n  name: team-shop\nkind: ConfigMap\nmetadata:\n  name: team\n  namespace: shop\n"
	cartNote    = "apiVersion: v1\ndata:\n  seen: \"true\"\nkind: ConfigMap\nmetadata:\n  name: cart-note\n  namespace: shop\n"
	wasMutated  = "---\n\nMutation:\nMutation has been applied successfully.\n"
)

func applyArgs(line string) []string { return strings.Fields("apply " + line) }

func applySummary(pass, fail, warn, errs, skip int) string {
	return fmt.Sprintf("\npass: %d, fail: %d, warn: %d, error: %d, skip: %d \n", pass, fail, warn, errs, skip)
}

func TestApply(t *testing.T) {
	t.Chdir("testdata/apply")
	owner, err := os.ReadFile("owner.yaml")
	if err != nil {
		t.Fatal(err)
	}
	failed := oneCart + "policy need-owner -> resource shop/Pod/cart failed:\n1 - owner-label " + ownerReason + "\n" + applySummary(0, 1, 0, 0, 0)
	warned := oneCart + "policy need-owner -> resource shop/Pod/cart failed as audit warning:\n1 - owner-label " + ownerReason + "\n" + applySummary(0, 0, 1, 0, 0)
	const violation = "Error: found 1 violation(s)\n"
	runCommandCases(t, map[string]commandCase{
		"a violation fails":    {args: applyArgs("owner.yaml -r cart.yaml"), stdout: failed, stderr: violation, code: 1},
		"an audit may warn":    {args: applyArgs("owner.yaml --resources cart.yaml --audit-warn"), stdout: warned},
		"a warning has a code": {args: applyArgs("owner.yaml -r cart.yaml --audit-warn --warn-exit-code 3"), stdout: warned, stderr: "Error: found 1 warning(s)\n", code: 3},
		"an enforced rule never warns": {
			args:  applyArgs("- -r cart.yaml --audit-warn"),
			stdin: string(owner) + "      failureAction: Enforce\n", stdout: failed, stderr: violation, code: 1,
		},
		"nothing passes": {
			args:   applyArgs("owner.yaml -r team.yaml --warn-no-pass --warn-exit-code 4"),
			stdout: oneCart + applySummary(0, 0, 0, 0, 0), stderr: "Error: no rule passed\n", code: 4,
		},
		"an empty input is named": {
			args: applyArgs("owner.yaml -r cart.yaml,-"), stdin: "# nothing was rendered\n---\n",
			stdout: failed, stderr: "Warning: <stdin>: holds no resources\n" + violation, code: 1,
		},
		"a misspelt kind is named": {
			args: applyArgs("owner.yaml -r - -i"), stdin: "apiVersion: v1\nkind: Pods\nmetadata: {name: cart}\n",
			stdout: applySummary(0, 0, 0, 0, 0), stderr: "Warning: <stdin>:2: unknown kind \"Pods\", did you mean \"Pod\"?\n",
		},
		"a kind in the wrong case is refused": {
			args: applyArgs("owner.yaml -r -"), stdin: "apiVersion: v1\nkind: POD\n",
			stderr: "Error: <stdin>:2: unknown kind \"POD\", did you mean \"Pod\"?\n", code: 1,
		},
		"a kind that cannot exist is refused": {
			args: applyArgs("owner.yaml -r -"), stdin: "apiVersion: v1\nkind: Ｐｏｄ\n",
			stderr: "Error: <stdin>:2: the kind \"Ｐｏｄ\" is not valid: it may hold only ASCII letters, digits and hyphens\n", code: 1,
		},
		"an exception skips": {
			args:   applyArgs("owner.yaml -r cart.yaml,exception.yaml --exceptions-with-resources"),
			stdout: "\nApplying 3 policy rule(s) to 1 resource(s) with 1 exception(s)...\n" + applySummary(0, 0, 0, 0, 1),
		},
		"validation sees the mutation": {
			args:   applyArgs("owner.yaml default-owner.yaml -r cart.yaml --set team.data.name=team-shop"),
			stdout: "\nApplying 4 policy rule(s) to 1 resource(s)...\n\npolicy default-owner applied to shop/Pod/cart:\n" + ownedCart + wasMutated + applySummary(2, 0, 0, 0, 0),
		},
		"targets and generated objects": {
			args:   applyArgs("onboard.yaml -r cart.yaml --target-resource team.yaml -i"),
			stdout: toldTeam + wasMutated + cartNote + "---\n\nGenerate:\nGeneration completed successfully.\n" + applySummary(2, 0, 0, 0, 0),
		},
		"an error is told": {
			args: applyArgs("onboard.yaml -r cart.yaml -i"),
			stdout: "policy onboard -> resource shop/Pod/cart could not be evaluated:\n1 - tell-team failed to load targets[0]: configmaps \"team\" not found\n" +
				cartNote + "---\n\nGenerate:\nGeneration completed successfully.\n" + applySummary(1, 0, 0, 1, 0),
			stderr: "Error: found 1 error(s)\n", code: 1,
		},
		"a table": {
			args: applyArgs("owner.yaml -r cart.yaml -t --detailed-results"),
			stdout: oneCart + "\nID  POLICY      RULE         RESOURCE       RESULT  REASON\n" +
				"1   need-owner  owner-label  shop/Pod/cart  Fail    " + ownerReason + "\n",
			stderr: violation, code: 1,
		},
		"an invalid policy is an error": {
			args:  applyArgs("- -r cart.yaml -i"),
			stdin: strings.Replace(string(owner), "message:", "mesage:", 1),
			stdout: "Policies Skipped:\n1. need-owner\n" +
				"   <stdin>:13: spec.rules[0].validate.mesage: Forbidden: unknown field, did you mean \"message\"?\n" + applySummary(0, 0, 0, 1, 0),
			stderr: "Error: found 1 error(s)\n", code: 1,
		},
	})
}

func TestApplyRefuses(t *testing.T) {
	t.Chdir("testdata/apply")
	cases := map[string]commandCase{}
	for line, message := range map[string]string{
		"gone.yaml -r cart.yaml":                    "gone.yaml: no such file or directory",
		"owner.yaml -r cart.yaml,gone.yaml":         "gone.yaml: no such file or directory",
		"owner.yaml -r cart.yaml -f gone.yaml":      "gone.yaml: no such file or directory",
		"cart.yaml -r cart.yaml":                    "found no policies in cart.yaml\ncart.yaml:1: passed over a document of kind \"Pod\", which is not a policy",
		"owner.yaml":                                "give --resource, --json or --cluster",
		"- -r -":                                    "only one input can come from standard input",
		"owner.yaml -r -":                           "<stdin>:1: the resource has no kind",
		"owner.yaml -r cart.yaml -s a":              `the variable "a" is not key=value`,
		"owner.yaml -r cart.yaml -s a=b -f v.yaml":  "give either --values-file or --set, not both",
		"owner.yaml -r cart.yaml --log_file x":      "--log_file is not supported; logs go to standard error, and -v sets their level",
		"owner.yaml -r cart.yaml --output-format x": `--output-format must be yaml or json, not "x"`,
	} {
		cases[line] = commandCase{args: applyArgs(line), stdin: "metadata: {name: a}", stderr: "Error: " + message + "\n", code: 1}
	}
	runCommandCases(t, cases)
}

func TestApplyExplains(t *testing.T) {
	t.Chdir("testdata/apply")
	runCommandCases(t, map[string]commandCase{
		"variables, conditions and the failed field": {
			args: applyArgs("owner.yaml -r cart.yaml,team.yaml --explain -i"),
			stdout: `
resource shop/Pod/cart
  policy need-owner (owner.yaml:1)
    rule owner-label
      matched
      request.namespace → "shop"
      "shop" NotEquals "sandbox" → true
      resource value 'nobody' does not match 'team-*' at path /metadata/labels/owner/
      FAIL: ` + ownerReason + `

resource shop/ConfigMap/team
  policy need-owner (owner.yaml:1)
    rule owner-label: not matched: kinds does not list the object's kind
` + applySummary(0, 1, 0, 0, 0),
			stderr: "Error: found 1 violation(s)\n", code: 1,
		},
		"why a rule did nothing": {
			args: applyArgs("- -r cart.yaml --explain -i"),
			stdin: `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: idle}
spec:
  rules:
    - {name: anchor, match: &pods {resources: {kinds: [Pod]}}, mutate: {patchStrategicMerge: {metadata: {(name): web, labels: {a: b}}}}}
    - {name: global, match: *pods, mutate: {patchStrategicMerge: {spec: {volumes: [{<(name): certs}], hostname: a}}}}
    - {name: same, match: *pods, mutate: {patchStrategicMerge: {metadata: {(name): cart, namespace: shop}}}}
    - {name: typo, match: *pods, validate: {foreach: [{list: request.object.metadta, deny: {}}]}}
    - {name: empty, match: *pods, validate: {foreach: [{list: request.oldObject, deny: {}}]}}
`,
			stdout: `
resource shop/Pod/cart
  policy idle (<stdin>:2)
    rule anchor
      matched
      the patch is cancelled: its anchor does not hold at path /metadata/name/
      SKIP: no patches applied
    rule global
      matched
      the patch is cancelled: its anchor does not hold at path /spec/volumes/
      SKIP: no patches applied
    rule same
      matched
      SKIP: no patches applied
    rule typo
      matched
      request.object.metadta → error: JMESPath query failed: Unknown key "metadta" in path
      no result
    rule empty
      matched
      request.oldObject → null
      no result
` + applySummary(0, 0, 0, 0, 3),
		},
		"only the copy that matches": {
			args:  applyArgs("owner.yaml -r - --explain -i"),
			stdin: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: sandbox}}",
			stdout: `
resource sandbox/Deployment/web
  policy need-owner (owner.yaml:1)
    rule autogen-owner-label
      matched
      request.namespace → "sandbox"
      "sandbox" NotEquals "sandbox" → false
      SKIP: preconditions not met
` + applySummary(0, 0, 0, 0, 1),
		},
		"no value of a Secret, nor one derived from it": {
			args:  applyArgs("passwords.yaml -r - --explain -i"),
			stdin: "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: aHVudGVyMg==}}",
			stdout: `
resource default/Secret/db
  policy passwords (passwords.yaml:1)
    rule long-enough
      matched
      resource value '***' does not match '????????????????????*' at path /data/password/
      FAIL: validation error: rule long-enough failed at path /data/password/
    rule not-guessable
      matched
      request.object.metadata.name → "db"
      "db" Equals "db" → true
      to_upper(base64_decode(request.object.data.password)) → a hidden string
      (an expression on hidden values) → true
      FAIL: Choose another password.
` + applySummary(0, 2, 0, 0, 0),
			stderr: "Error: found 2 violation(s)\n", code: 1,
		},
	})
}

func TestApplyPrintsOnlyTheReport(t *testing.T) {
	t.Chdir("testdata/apply")
	const both = `[["ClusterReport","merged",1,[["need-owner","pass","high","cart"]]],["PolicyReport","default-owner",1,[["shop/default-owner","pass",null,"cart"]]]]`
	for line, want := range map[string]string{
		"-r cart.yaml --explain":            both,
		"-r cart.yaml --output-format json": both,
		"-r team.yaml --output-format json": `[["ClusterReport","merged",0,[]]]`,
	} {
		var stdout strings.Builder
		code := run(t.Context(), "sluice", applyArgs("default-owner.yaml owner.yaml --target-resource team.yaml -p "+line), nil, &stdout, io.Discard)
		documents, err := manifest.Parse("stdout", []byte(stdout.String()))
		if code != 0 || err != nil || strings.HasSuffix(line, "json") && !json.Valid([]byte(stdout.String())) {
			t.Fatalf("%s: exit code %d, %v:\n%s", line, code, err, &stdout)
		}
		var reports []any
		for _, d := range documents {
			reports = append(reports, d.Object.Object)
		}
		data, err := engine.NewData(reports)
		if err == nil {
			data, err = data.Query("[*].[kind, metadata.name, summary.pass, results[*].[policy, result, severity || `null`, resources[0].name]]")
		}
		if got, _ := data.MarshalJSON(); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v, want %s", line, got, err, want)
		}
	}
}

func TestApplyWritesObjects(t *testing.T) {
	t.Chdir("testdata/apply")
	const all = "default-owner.yaml onboard.yaml -r cart.yaml"
	for name, c := range map[string]struct {
		line, output, stdin string
		want                map[string]string
	}{
		"to a file": {line: all, output: "all.yaml", want: map[string]string{"all.yaml": ownedCart + "---\n" + toldTeam + "---\n" + cartNote}},
		"to a directory": {line: all, output: "out", want: map[string]string{
			"out/cart-mutated.yaml": ownedCart, "out/team-mutated.yaml": toldTeam, "out/onboard-generated.yaml": cartNote,
		}},
		"a name stays in the directory": {
			line: "default-owner.yaml -r -", output: "out", stdin: "{apiVersion: v1, kind: Pod, metadata: {name: ../cart, namespace: shop}}",
			want: map[string]string{"out/..%2Fcart-mutated.yaml": strings.Replace(ownedCart, "cart", "../cart", 1)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			args := append(applyArgs(c.line+" --target-resource team.yaml -o"), filepath.Join(dir, c.output))
			for range 2 { // the second run replaces the files
				var out strings.Builder
				if code := run(t.Context(), "sluice", args, strings.NewReader(c.stdin), &out, &out); code != 0 {
					t.Fatalf("exit code %d:\n%s", code, &out)
				}
			}
			got := map[string]string{}
			err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				content, err := os.ReadFile(path)
				got[strings.TrimPrefix(path, dir+"/")] = string(content)
				return err
			})
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestApplyFailsWhereAClusterWould(t *testing.T) {
	const (
		policy    = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, %s}]}}"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: production}}}"
	)
	shopFiles(t, map[string]string{"shop.yaml": strayPod + "\n---\n" + namespace})
	for rule, want := range map[string]string{
		`match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: production}}}}]}, validate: {deny: {}}`: applySummary(0, 1, 0, 0, 0),
		`match: {any: [{resources: {kinds: [Namespace]}}]},
		generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: a, data: {data: {a: "{{ request.object.absent }}"}}}`: applySummary(0, 0, 0, 1, 0),
	} {
		var out strings.Builder
		code := run(t.Context(), "sluice", applyArgs("- -r shop.yaml"), strings.NewReader(fmt.Sprintf(policy, rule)), &out, &out)
		if code != 1 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got the exit code %d and %s", rule, code, &out)
		}
	}
}

func TestExplainHidesASecretThatARuleLooksUp(t *testing.T) {
	const policy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r,
  match: {any: [{resources: {kinds: [Pod]}}]},
  context: [{name: word, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/db, jmesPath: "to_upper(base64_decode(data.password))"}}],
  validate: {deny: {conditions: [{key: "{{ word }}", operator: NotEquals, value: a}]}}}]}}`
	shopFiles(t, map[string]string{
		"pod.yaml":    strayPod,
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {password: aHVudGVyMg==}}",
	})
	var out strings.Builder
	run(t.Context(), "sluice", applyArgs("- -r pod.yaml --target-resource secret.yaml --explain"), strings.NewReader(policy), &out, &out)
	if got := out.String(); strings.Contains(got, "HUNTER2") || !strings.Contains(got, "word → a hidden string") {
		t.Errorf("got %s", got)
	}
}

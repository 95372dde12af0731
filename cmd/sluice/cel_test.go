package main

import (
	"os"
	"testing"
)

func TestApplyCELPolicies(t *testing.T) {
	t.Chdir("../../examples")
	const (
		violation = "Error: found 1 violation(s)\n"
		search    = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: search, namespace: shop, labels: {rollouts: recorded}}, spec: {replicas: 8, template: {metadata: {}}}}"
	)
	runCommandCases(t, map[string]commandCase{
		"a Context file answers a lookup": {
			args: applyArgs("cel/limit-replicas.yaml -r - --context-file cel/tests/context.yaml -i"), stdin: search,
			stdout: "policy limit-replicas -> resource shop/Deployment/search failed:\n1 - validate At most 5 replicas are allowed.\n" + applySummary(0, 1, 0, 0, 0),
			stderr: violation, code: 1,
		},
		"an empty Context file is named": {
			args:   applyArgs("cel/limit-replicas.yaml -r cel/tests/targets.yaml -i --context-file " + os.DevNull),
			stdout: applySummary(0, 0, 0, 0, 0), stderr: "Warning: " + os.DevNull + ": the file is empty\n",
		},
		"a target is patched": {
			args: applyArgs("cel/record-rollout.yaml -r - --target-resource cel/tests/targets.yaml -i"), stdin: search,
			stdout: "apiVersion: v1\ndata:\n  latest: search\nkind: ConfigMap\nmetadata:\n  name: rollouts\n  namespace: shop\n" + wasMutated + applySummary(1, 0, 0, 0, 0),
		},
		"the copy that came nearest is explained": {
			args: applyArgs("cel/require-owner.yaml -r - --explain -i"), stdin: search,
			stdout: `
resource shop/Deployment/search
  policy require-owner (cel/require-owner.yaml:2)
    rule autogen-validate: not matched: namespaceSelector does not match the namespace's labels
` + applySummary(0, 0, 0, 0, 0),
		},
		"so is a policy that synchronizes": {
			args: applyArgs("cel/default-quota.yaml -r - --explain -i"), stdin: "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
			stdout: `
resource /Namespace/shop
  policy default-quota (cel/default-quota.yaml:2)
    rule generate: not matched: objectSelector does not match the object's labels
` + applySummary(0, 0, 0, 0, 0),
		},
		"payloads": {
			args: applyArgs("json/keep-databases.yaml --json json/resize.json,json/replace.json"),
			stdout: "\nApplying 1 policy rule(s) to 2 resource(s)...\npolicy keep-databases -> resource json/replace.json failed:\n" +
				"1 - validate The plan deletes aws_db_instance.orders.\n" + applySummary(1, 1, 0, 0, 0),
			stderr: violation, code: 1,
		},
		"a payload is explained": {
			args: applyArgs("json/keep-databases.yaml --json - --explain -i"), stdin: `{"resource_changes": []}`,
			stdout: `
resource <stdin>
  policy keep-databases (json/keep-databases.yaml:2)
    rule validate
      matched
      variables.deleted → []
      PASS: success
` + applySummary(1, 0, 0, 0, 0),
		},
		"a payload that no policy judges": {
			args: applyArgs("cel/require-owner.yaml --json json/resize.json"), code: 1,
			stderr: "Error: no policy judges payloads: none has evaluation.mode: JSON\n",
		},
	})
}

func TestCheckCELPolicies(t *testing.T) {
	t.Chdir("../../examples")
	cases := map[string]commandCase{
		"supported": {args: []string{"check", "cel/default-quota.yaml", "cel/except-batch.yaml", "json/keep-databases.yaml"},
			stdout: `supported    GeneratingPolicy default-quota (cel/default-quota.yaml:2)
supported    PolicyException shop/batch-workers (cel/except-batch.yaml:2)
  warning: cel/except-batch.yaml:9: spec.policyRefs[0]: among the files, there is no NamespacedValidatingPolicy limit-replicas
supported    ValidatingPolicy keep-databases (json/keep-databases.yaml:2)
  warning: json/keep-databases.yaml:2: only for the command line, since a cluster would refuse it: spec.matchConstraints: Required value: a matchConstraints with at least one resource rule is required

supported: 3, unsupported: 0, unreadable: 0, warnings: 2, other documents: 0
`},
	}
	runCommandCases(t, cases)
}

package main

import (
	"strings"
	"testing"
)

const checkedPolicy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: need-team}
spec:
  rules:
    - name: team
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      validate:
        pattern: {metadata: {labels: {team: "?*"}}}
`

const checkedOthers = `---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: legacy, namespace: shop}
spec:
  exceptions: [{policyName: need-team, ruleNames: [team]}]
  match: {any: [{resources: {kinds: [ConfigMap]}}]}
---
{apiVersion: nvidia.com/v1, kind: ClusterPolicy}
---
{apiVersion: cli.kyverno.io/v1alpha1, kind: Test}
`

func TestCheck(t *testing.T) {
	stdin := []string{"check", "-"}
	misspelt := strings.Replace(checkedPolicy, "  rules:", "  backgrund: false\n  rules:", 1)
	runCommandCases(t, map[string]commandCase{
		"supported": {args: stdin, stdin: checkedPolicy + checkedOthers, stdout: `supported    ClusterPolicy need-team (<stdin>:1)
supported    PolicyException shop/legacy (<stdin>:11)

supported: 2, unsupported: 0, unreadable: 0, warnings: 0, other documents: 2
`},
		"a warning does not fail": {args: stdin, stdin: checkedPolicy + "kind: ClusterPolicy", stdout: `supported    ClusterPolicy need-team (<stdin>:1)
  warning: <stdin>:10: key "kind" is given twice; its value on line 2 is dropped

supported: 1, unsupported: 0, unreadable: 0, warnings: 1, other documents: 0
`},
		"another kind, with a name that a terminal would obey": {
			args: stdin, stdin: "apiVersion: kyverno.io/v2\nkind: ArchivePolicy\nmetadata: {name: \"a\\e[2J\\n\"}", code: 1,
			stdout: `unsupported  ArchivePolicy a\x1b[2J\n (<stdin>:1)
  error: <stdin>:2: kind: Invalid value: "ArchivePolicy": Sluice does not support this kind of kyverno.io/v2

supported: 0, unsupported: 1, unreadable: 0, warnings: 0, other documents: 0
`},
		"global context entries": {args: stdin, code: 1, stdin: `apiVersion: kyverno.io/v2alpha1
kind: GlobalContextEntry
metadata: {name: good}
spec: {apiCall: {urlPath: /api/v1/nodes, refreshInterval: 1m}}
---
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata: {name: bad}
spec: {}
`, stdout: `supported    GlobalContextEntry good (<stdin>:1)
unsupported  GlobalContextEntry bad (<stdin>:6)
  error: <stdin>:9: spec: Invalid value: exactly one of kubernetesResource and apiCall is required

supported: 1, unsupported: 1, unreadable: 0, warnings: 0, other documents: 0
`},
		"a missing file": {args: []string{"check", "absent.yaml", "-"}, stdin: checkedPolicy, code: 1, stdout: `supported    ClusterPolicy need-team (<stdin>:1)
unreadable   absent.yaml: no such file or directory

supported: 1, unsupported: 0, unreadable: 1, warnings: 0, other documents: 0
`},
		"JSON": {args: []string{"check", "-", "-o", "json"}, stdin: misspelt, code: 1, stdout: `{
  "objects": [
    {
      "apiVersion": "kyverno.io/v1",
      "kind": "ClusterPolicy",
      "name": "need-team",
      "file": "<stdin>",
      "line": 1,
      "supported": false,
      "errors": [
        {
          "file": "<stdin>",
          "line": 5,
          "field": "spec.backgrund",
          "message": "Forbidden: unknown field, did you mean \"background\"?"
        }
      ]
    }
  ],
  "unreadable": [],
  "summary": {
    "supported": 0,
    "unsupported": 1,
    "unreadable": 0,
    "warnings": 0,
    "passedOver": 0
  }
}
`},
		"a service call": {args: stdin, stdin: checkedPolicy + `      context:
        - name: owners
          apiCall: {service: {url: "https://user:token@owners.test:8443/teams"}}
`, stdout: `supported    ClusterPolicy need-team (<stdin>:1)
  warning: <stdin>:12: spec.rules[0].context[0].apiCall.service.url: calls owners.test:8443, which must be in --http-allowed-hosts

supported: 1, unsupported: 0, unreadable: 0, warnings: 1, other documents: 0
`},
		"values of files":   {args: []string{"check", "-", "--values"}, code: 1, stderr: "Error: --values needs --cluster, and takes no --output\n"},
		"no policies":       {args: stdin, stdin: "kind: Pod", code: 1, stderr: "Error: found no policies in -\n"},
		"no arguments":      {args: []string{"check"}, code: 1, stderr: "Error: give either paths to check or --cluster\n"},
		"an unknown format": {args: []string{"check", "-", "-o", "xml"}, code: 1, stderr: "Error: --output must be text or json, not \"xml\"\n"},
	})
}
